# lit runs these, through the .test files.

find_package(GTest REQUIRED CONFIG)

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

add_executable(sluice-cpp-test ForeignStreamTest.cpp WrapperTest.cpp)
target_link_libraries(sluice-cpp-test PRIVATE SluiceCompiler GTest::gmock_main
  ${CMAKE_DL_LIBS})

set_target_properties(sluice-capi-test sluice-cpp-test PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(check-sluice sluice-capi-test sluice-cpp-test)
