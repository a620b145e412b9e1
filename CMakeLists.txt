cmake_minimum_required(VERSION 3.25)
project(Sluice VERSION 0.1.0 LANGUAGES C CXX)

option(SLUICE_BUILD_COMPILER
  "Build the dialect, passes, JIT and tools, which need MLIR" ON)
option(SLUICE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SLUICE_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(SLUICE_ENABLE_ASSERTIONS "Keep assertions in optimised builds" OFF)
option(SLUICE_ENABLE_WERROR "Treat warnings as errors" OFF)
set(SLUICE_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize= takes them")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(SluiceOptions)
include(SluiceCache)
include(AddSluice)
if(SLUICE_BUILD_COMPILER)
  include(SluiceMLIR)
endif()

add_subdirectory(lib)
