add_subdirectory(Support)
add_subdirectory(Runtime)

if(SLUICE_BUILD_COMPILER)
  add_subdirectory(Analysis)
  add_subdirectory(Conversion)
  add_subdirectory(Dialect)
  add_subdirectory(Codegen)
  add_subdirectory(Input)
  add_subdirectory(JIT)
  add_subdirectory(CAPI)
  add_subdirectory(Scheduling)

  add_sluice_mlir_library(SluiceInitAll InitAll.cpp
    LINK_LIBS
    SluiceCodegen
    SluiceConversion
    SluiceDialect
    SluiceTransforms
  )
endif()
