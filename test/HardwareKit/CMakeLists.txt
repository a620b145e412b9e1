find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# What utils/hardware-kit.sh needs of a build.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/hardware-kit.env CONTENT
  "CC='${CMAKE_C_COMPILER}'\nclang='${SLUICE_CLANG}'\npython='${Python3_EXECUTABLE}'\n")

add_custom_target(hardware-kit-parts)
add_dependencies(hardware-kit-parts sluice-compile sluice-conformance)
foreach(benchmark runtime vulkan cuda hip)
  if(TARGET sluice-bench-${benchmark})
    add_dependencies(hardware-kit-parts sluice-bench-${benchmark})
  endif()
endforeach()

if(SLUICE_REQUIRE_VULKAN AND TARGET sluice-bench-vulkan)
  add_test(NAME hardware-kit COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test.sh
    ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
endif()
