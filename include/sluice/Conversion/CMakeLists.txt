sluice_tablegen(Passes.td Passes.h.inc "-gen-pass-decls -name=Conversion")
add_subdirectory(Import)
add_subdirectory(Replay)
