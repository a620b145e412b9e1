find_package(GTest REQUIRED CONFIG)

add_executable(SluiceLoadTests Soak.cpp WorkSoak.cpp)
target_link_libraries(SluiceLoadTests PRIVATE SluiceConformanceSuite)
set_target_properties(SluiceLoadTests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(SLUICE_BUILD_COMPILER)
  target_sources(SluiceLoadTests PRIVATE CompilerGuestTest.cpp CompileSoak.cpp)
  target_link_libraries(SluiceLoadTests PRIVATE SluiceCompiler)
endif()

# Even tiny soaks are slow on lavapipe.
add_test(NAME load COMMAND SluiceLoadTests --gtest_brief=1
  --except-for=cuda,hip --require=cpu,mtia
  --gtest_filter=-*Soak*/vulkan:*/CompileSoak*/mtia
  --gtest_output=xml:${PROJECT_BINARY_DIR}/test-results/load.xml)
set_property(TEST load PROPERTY ENVIRONMENT
  SLUICE_MTIA_LIBRARY=$<TARGET_FILE:sluice_mtia_sim>)
