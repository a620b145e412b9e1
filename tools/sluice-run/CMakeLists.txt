add_sluice_tool(sluice-run
  Literal.cpp
  Npy.cpp
  Run.cpp
  sluice-run.cpp
  LINK_LIBS SluiceToolCommon
)
