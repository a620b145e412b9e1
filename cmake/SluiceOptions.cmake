# Language, warning and output settings shared by every target.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wno-unused-parameter)
if(SLUICE_ENABLE_WERROR)
  add_compile_options(-Werror)
endif()
if(SLUICE_ENABLE_ASSERTIONS)
  add_compile_options(-UNDEBUG)
endif()
if(SLUICE_SANITIZE)
  add_compile_options(-fsanitize=${SLUICE_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer -gline-tables-only -D_GLIBCXX_ASSERTIONS
    # Otherwise ccache would share nothing between checkouts.
    -fdebug-prefix-map=${PROJECT_BINARY_DIR}=.)
  if(SLUICE_SANITIZE MATCHES undefined)
    # It reads the bytes before a callee, and JIT code may begin a mapping.
    add_compile_options(-fno-sanitize=function)
  endif()
  add_link_options(-fsanitize=${SLUICE_SANITIZE})
endif()

include_directories(${PROJECT_SOURCE_DIR}/include)
