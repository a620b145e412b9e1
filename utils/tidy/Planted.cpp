//===- Planted.cpp - Mistakes that clang-tidy must find -------------------===//
//
// There is one for each way in which a check reaches the code. utils/tidy.py
// refuses to use a plugin that hides any of them.
//
//===----------------------------------------------------------------------===//

#include "Planted.h"

#include <cassert>
#include <string>
#include <string> // finds readability-duplicate-include

// Through the preprocessor.
#define lowerCase 1 // finds readability-identifier-naming

// Through a walk of the check's own.
int Misnamed; // finds readability-identifier-naming
bool isSet(bool flag) {
  return flag == true; // finds readability-simplify-boolean-expr
}

// At the end of the file.
using std::stoi; // finds misc-unused-using-decls

// Through a node's parents.
size_t useAfterMove(std::string text, std::string &other) {
  other = std::move(text);
  return text.size(); // finds bugprone-use-after-move
}

// Only in an instance of a template.
template <typename T>
double halve(T value) {
  return 1.0 * (value / 2); // finds bugprone-integer-division
}
double half = halve(1);

// In a system header's namespace, and in the argument of its macro.
template <>
struct std::hash<struct Key> {
  int *slot = 0; // finds modernize-use-nullptr
};
void check(const std::string &text) {
  assert(text.size() == 0); // finds readability-container-size-empty
}
