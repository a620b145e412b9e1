find_package(benchmark REQUIRED)

add_executable(sluice-bench-runtime
  Runtime/ForkJoin.cpp
  Runtime/Launch.cpp
  Runtime/Priority.cpp
)
target_link_libraries(sluice-bench-runtime PRIVATE
  SluiceRuntime benchmark::benchmark_main ${CMAKE_DL_LIBS})
