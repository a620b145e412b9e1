# add_sluice_library(<name> <source>... [LINK_LIBS <library>...])
#
# A static library that does not use LLVM.
function(add_sluice_library name)
  cmake_parse_arguments(ARG "" "" "LINK_LIBS" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_LINK_LIBS})
endfunction()
