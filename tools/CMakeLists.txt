add_subdirectory(Common)
add_subdirectory(sluice-compile)
add_subdirectory(sluice-lsp-server)
add_subdirectory(sluice-mlir-plugin)
add_subdirectory(sluice-opt)
add_subdirectory(sluice-run)

sluice_install(sluice-compile sluice-lsp-server sluice-opt sluice-run
  sluice_mlir_plugin)
