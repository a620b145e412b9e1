add_sluice_tool(sluice-run
  FatalErrors.cpp
  Literal.cpp
  Npy.cpp
  OutputFile.cpp
  Run.cpp
  sluice-run.cpp
  LINK_LIBS SluiceJIT
)
set_source_files_properties(sluice-run.cpp PROPERTIES
  COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")
