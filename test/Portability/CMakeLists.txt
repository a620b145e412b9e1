add_executable(sluice-locale-host Host.cpp)
target_link_libraries(sluice-locale-host PRIVATE SluiceCompiler)
set_target_properties(sluice-locale-host PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(check-sluice sluice-locale-host)
