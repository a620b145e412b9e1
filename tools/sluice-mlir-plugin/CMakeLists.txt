add_library(sluice_mlir_plugin MODULE Plugin.cpp)
target_link_libraries(sluice_mlir_plugin PRIVATE SluiceInitAll)
# The precompiled header must see the same macros as it was built with.
set_target_properties(sluice_mlir_plugin PROPERTIES DEFINE_SYMBOL "")
sluice_use_mlir(sluice_mlir_plugin PRIVATE)
set_source_files_properties(Plugin.cpp PROPERTIES
  COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")
