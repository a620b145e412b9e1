# lit runs these, through the .test files.

add_executable(sluice-capi-test
  Calls.c
  Devices.c
  Executables.c
  Main.c
  Memory.c
  Streams.c
)
target_compile_options(sluice-capi-test PRIVATE -pedantic)
target_link_libraries(sluice-capi-test PRIVATE SluiceCompiler)
set_target_properties(sluice-capi-test PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(check-sluice sluice-capi-test)
