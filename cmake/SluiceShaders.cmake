# sluice_add_shaders(<target> <name>.comp...)
#
# Compiles GLSL to SPIR-V 1.3. The target includes "<name>.h" to get the array
# <name>Code.
function(sluice_add_shaders target)
  find_program(SLUICE_GLSLANG glslangValidator REQUIRED)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}-shaders)
  file(MAKE_DIRECTORY ${folder})
  foreach(source ${ARGN})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM name)
    add_custom_command(OUTPUT ${folder}/${name}.h DEPENDS ${source}
      COMMAND ${SLUICE_GLSLANG} --quiet --target-env vulkan1.1
        --variable-name ${name}Code -o ${folder}/${name}.h ${source})
    target_sources(${target} PRIVATE ${folder}/${name}.h)
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()
