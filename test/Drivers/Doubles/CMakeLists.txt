# Each double has a folder of its own under ${SLUICE_DOUBLES_DIR}, to be put in
# LD_LIBRARY_PATH. The runtime prefers the newest name of a library, so a double
# goes by all of them, and hides any real one.

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
include_directories(..)

add_library(SluiceDoubleMachine OBJECT Graphs.cpp Machine.cpp Resources.cpp
  Signatures.cpp)
add_library(SluiceDoubleBlas OBJECT Blas.cpp)

function(add_double target folder)
  cmake_parse_arguments(ARG "" "" "NAMES;SOURCES;LINK_LIBS" ${ARGN})
  add_library(${target} SHARED ${ARG_SOURCES})
  target_link_libraries(${target} PRIVATE ${ARG_LINK_LIBS} ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${SLUICE_DOUBLES_DIR}/${folder})
  file(MAKE_DIRECTORY ${SLUICE_DOUBLES_DIR}/${folder})
  foreach(name ${ARG_NAMES})
    file(CREATE_LINK lib${target}.so ${SLUICE_DOUBLES_DIR}/${folder}/${name}
      SYMBOLIC)
  endforeach()
  add_dependencies(sluice-doubles ${target})
endfunction()

function(add_blas_double driver folder)
  add_double(${driver}Blas ${folder} NAMES ${ARGN}
    SOURCES $<TARGET_OBJECTS:SluiceDoubleBlas> LINK_LIBS ${driver})
endfunction()

if(SLUICE_HAS_CUDA)
  add_double(SluiceCUDADouble cuda NAMES libcuda.so.1 SOURCES CUDA.cpp
    LINK_LIBS SluiceDoubleMachine Sluice::CUDAHeaders)
  add_blas_double(SluiceCUDADouble cuda
    libcublas.so.13 libcublas.so.12 libcublas.so.11)
endif()

if(SLUICE_HAS_HIP)
  foreach(release 5 6)
    add_double(SluiceHIP${release}Double hip${release} SOURCES HIP.cpp
      NAMES libamdhip64.so.7 libamdhip64.so.6 libamdhip64.so.5
      LINK_LIBS SluiceDoubleMachine Sluice::HIPHeaders)
    target_compile_definitions(SluiceHIP${release}Double PRIVATE
      RELEASE=${release})
    add_blas_double(SluiceHIP${release}Double hip${release}
      librocblas.so.5 librocblas.so.4 librocblas.so.3)
  endforeach()
endif()
