add_subdirectory(Common)
add_subdirectory(sluice-compile)
add_subdirectory(sluice-opt)
add_subdirectory(sluice-run)
