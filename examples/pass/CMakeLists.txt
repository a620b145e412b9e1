# A project of its own, with a pass on Sluice's ops and a lit test of it. Set
# CMAKE_PREFIX_PATH to where Sluice is installed, and build `check`.
cmake_minimum_required(VERSION 3.25)
project(SluiceExamplePass LANGUAGES CXX)

find_package(Sluice 0.1 REQUIRED COMPONENTS MLIR)

add_custom_command(OUTPUT Patterns.inc DEPENDS Patterns.td
  COMMAND mlir-tblgen -gen-rewriters -I${SLUICE_INCLUDE_DIRS}
    -I${MLIR_INCLUDE_DIRS} ${PROJECT_SOURCE_DIR}/Patterns.td -o Patterns.inc
  VERBATIM)
add_executable(example-opt example-opt.cpp Patterns.inc)
target_include_directories(example-opt SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(example-opt PRIVATE Sluice::InitAll)

find_program(LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
add_custom_target(check DEPENDS example-opt
  COMMAND ${LIT} --verbose ${PROJECT_SOURCE_DIR}/test
    -Dbuild=${PROJECT_BINARY_DIR}
    -Dtools=${SLUICE_TOOLS_DIR}:${LLVM_TOOLS_BINARY_DIR}
  VERBATIM)
