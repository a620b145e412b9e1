target_sources(SluiceRuntime PRIVATE
  File.cpp
  Hooks.cpp
  JSON.cpp
  Log.cpp
  Session.cpp
  Timeline.cpp
  Writer.cpp
)
