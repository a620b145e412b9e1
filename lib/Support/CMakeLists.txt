add_sluice_library(SluiceSupport
  DeviceString.cpp
  Priority.cpp
  Strings.cpp
  Target.cpp
)
