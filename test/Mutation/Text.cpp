//===- Text.cpp - Changes that know nothing of the IR ---------------------===//

#include "Mutator.h"

#include "llvm/ADT/StringExtras.h"

using namespace sluice;
using llvm::StringRef;

/// The lines of `text`, or else its words, numbers and punctuation.
static llvm::SmallVector<StringRef> split(StringRef text, bool byLine) {
  llvm::SmallVector<StringRef> pieces;
  while (!(text = text.ltrim()).empty()) {
    StringRef piece =
        byLine ? text.split('\n').first
               : text.take_while(llvm::isDigit(text[0]) ? llvm::isDigit
                                                        : llvm::isAlnum);
    pieces.push_back(piece.empty() ? text.take_front() : piece);
    text = text.drop_front(pieces.back().size());
  }
  return pieces;
}

void mutation::mutateText(std::string &text, Random &random) {
  llvm::SmallVector<StringRef> pieces = split(text, random.oneIn(4));
  StringRef piece = random.pick(pieces);
  std::string replacement;
  if (!random.oneIn(4))
    replacement = random.pick(pieces);
  if (random.oneIn(4))
    replacement += piece;
  text.replace(piece.data() - text.data(), piece.size(), replacement);
}

void mutation::mutateBytes(std::string &bytes, Random &random) {
  if (random.oneIn(4))
    return bytes.resize(random.below(bytes.size()));
  do {
    bytes[random.below(bytes.size())] ^= 1 << random.below(8);
  } while (random.oneIn(3));
}
