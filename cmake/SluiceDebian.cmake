# CPack reads this as it makes the Debian package. The package depends on the
# libraries that Sluice links, in at least the releases that are installed.
#
# dpkg-shlibdeps would say much the same, but only after reading every symbol of
# LLVM and MLIR. test/Install/deb.sh checks the list against the binaries.

if(NOT CPACK_GENERATOR STREQUAL DEB OR CPACK_DEBIAN_PACKAGE_DEPENDS)
  return()
endif()

set(depends)
foreach(package ${CPACK_SLUICE_LINKED_PACKAGES})
  execute_process(COMMAND dpkg-query --show "--showformat=\${Version}\n" ${package}
    OUTPUT_VARIABLE version ERROR_QUIET)
  if(NOT version MATCHES "^[0-9:.]+")
    message(FATAL_ERROR "The Debian package ${package} is not installed. If the "
      "libraries that Sluice links came from elsewhere, say what provides them "
      "in CPACK_DEBIAN_PACKAGE_DEPENDS.")
  endif()
  list(APPEND depends "${package} (>= ${CMAKE_MATCH_0})")
endforeach()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
