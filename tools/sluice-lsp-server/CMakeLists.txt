add_sluice_tool(sluice-lsp-server sluice-lsp-server.cpp LINK_LIBS SluiceInitAll)
