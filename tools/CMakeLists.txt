add_subdirectory(sluice-opt)
add_subdirectory(sluice-run)
