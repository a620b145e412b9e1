add_library(sluice_mtia_sim MODULE
  Memory.cpp
  Scheduler.cpp
  Simulator.cpp
  Work.cpp
)
target_compile_options(sluice_mtia_sim PRIVATE -fno-exceptions)
target_link_libraries(sluice_mtia_sim PRIVATE Threads::Threads)
set_target_properties(sluice_mtia_sim PROPERTIES CXX_VISIBILITY_PRESET hidden)
sluice_export_only(sluice_mtia_sim sluice_get_backend)
sluice_install(sluice_mtia_sim)
