# An installation can be moved: each file finds the runtime relative to itself.

include(GNUInstallDirs)

file(RELATIVE_PATH bin_to_lib
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# sluice_install(<target>...)
function(sluice_install)
  # The build tree gets the same search path. Otherwise CMake would pad it with
  # empty entries, which the dynamic loader takes for the working folder.
  set(rpath "$ORIGIN/../lib" "$ORIGIN/${bin_to_lib}")
  list(REMOVE_DUPLICATES rpath)
  set_target_properties(${ARGN} PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "${rpath}"
    INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${ARGN} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/sluice-c TYPE INCLUDE)
