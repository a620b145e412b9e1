//===- Main.cpp - Starts the runtime's own tests --------------------------===//

#include "Runtime/Harness/BackendDouble.h"

#include <gmock/gmock.h>

int main(int argc, char **argv) {
  sluice::runtime::BackendDouble::createAndRegister({.type = "double"});
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
