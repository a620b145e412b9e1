# Compiles through ccache where it is installed, unless the user has chosen a
# launcher of their own.

find_program(SLUICE_CCACHE ccache)
if(SLUICE_CCACHE AND PROJECT_IS_TOP_LEVEL AND UNIX
    AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${PROJECT_SOURCE_DIR}/cmake/cached-compile.sh
    ${SLUICE_CCACHE} ${PROJECT_SOURCE_DIR})
  set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()
