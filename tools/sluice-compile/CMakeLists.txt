add_sluice_tool(sluice-compile
  Outputs.cpp
  sluice-compile.cpp
  LINK_LIBS SluiceToolCommon
)
