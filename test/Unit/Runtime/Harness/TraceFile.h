//===- TraceFile.h - Reading a trace back ---------------------------------===//
//
// This relies on each event having a line. Execution/Trace parses the JSON.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_TEST_UNIT_RUNTIME_HARNESS_TRACEFILE_H
#define SLUICE_TEST_UNIT_RUNTIME_HARNESS_TRACEFILE_H

#include "sluice/Support/Strings.h"

#include <filesystem>
#include <fstream>
#include <gtest/gtest.h>
#include <unistd.h>

namespace sluice::runtime {

/// A temporary file.
class TraceFile {
public:
  explicit TraceFile(std::string_view name = "trace")
      : path(concat(testing::TempDir(), "sluice-", name, '-', getpid(),
                    ".json")) {}
  ~TraceFile() { std::filesystem::remove(path); }

  /// The lines that hold `text`.
  std::vector<std::string> find(std::string_view text) const {
    std::vector<std::string> lines;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);)
      if (line.find(text) != std::string::npos)
        lines.push_back(line);
    return lines;
  }
  std::string findOne(std::string_view text) const {
    std::vector<std::string> lines = find(text);
    EXPECT_EQ(lines.size(), 1u) << text;
    return lines.empty() ? "" : lines.front();
  }
  bool isComplete() const { return find("\"otherData\"").size() == 1; }

  const std::string path;
};

inline double getNumber(const std::string &line, std::string_view key) {
  size_t start = line.find(concat('"', key, "\":"));
  if (start != std::string::npos)
    return std::stod(line.substr(start + key.size() + 3));
  ADD_FAILURE() << "no " << key << " in " << line;
  return 0;
}

inline double getEnd(const std::string &line) {
  return getNumber(line, "ts") + getNumber(line, "dur");
}

} // namespace sluice::runtime

#endif // SLUICE_TEST_UNIT_RUNTIME_HARNESS_TRACEFILE_H
