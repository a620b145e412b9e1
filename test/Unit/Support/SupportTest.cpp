//===- SupportTest.cpp - What compiler and runtime agree on ---------------===//

#include "Testing.h"
#include "sluice/Support/DeviceString.h"
#include "sluice/Support/Priority.h"
#include "sluice/Support/SmallArray.h"
#include "sluice/Support/Strings.h"
#include "sluice/Support/Target.h"

using namespace sluice;

TEST(DeviceString, PrintsBackAsParsed) {
  for (const char *text : {"cpu", "cpu:0", "cuda:1", "my_npu2:2147483647"})
    EXPECT_EQ(take(DeviceString::parse(text)).str(), text);
  EXPECT_EQ(take(DeviceString::parse("cuda")).index, std::nullopt);
}

TEST(DeviceString, ForgivesCaseAndOuterSpaces) {
  EXPECT_EQ(take(DeviceString::parse(" CUDA:1\t")), (DeviceString{"cuda", 1}));
}

TEST(DeviceString, ReadsRocmAsHip) {
  EXPECT_EQ(take(DeviceString::parse("ROCm:2")), (DeviceString{"hip", 2}));
  EXPECT_EQ(take(parseDeviceType("rocm")), "hip");
}

TEST(DeviceString, IndexNeverWraps) {
  EXPECT_EQ(take(DeviceString::parse("cuda:256")).index, 256);
  EXPECT_THAT(DeviceString::parse("cuda:4294967296"), FailsWith("too large"));
}

TEST(DeviceString, RefusalsNameTheCause) {
  for (auto [text, cause] : {std::pair{"", "empty"},
                             {"  ", "empty"},
                             {"cuda:", "index after ':' is missing"},
                             {":0", "type is missing"},
                             {"cuda:-1", "negative"},
                             {"cuda:+1", "sign"},
                             {"cuda:01", "leading zero"},
                             {"cuda:0:1", "more than one ':'"},
                             {"cuda:x", "not a decimal number"},
                             {"cuda: 1", "not a decimal number"},
                             {"1cuda", "a letter followed by"}})
    EXPECT_THAT(DeviceString::parse(text), FailsWith(cause)) << text;
  EXPECT_THAT(parseDeviceType("cuda:0"), FailsWith("invalid device type"));
}

TEST(Priority, IsClampedWithoutWrapping) {
  PriorityRange range{-3};
  EXPECT_EQ(range.levels(), 4);
  EXPECT_EQ(range.clamp(-2), -2);
  EXPECT_EQ(range.clamp(1), 0);
  EXPECT_EQ(range.clamp(kHighPriority), -3);
  EXPECT_EQ(range.clamp(-(int64_t{1} << 32)), -3);
}

TEST(Priority, WidestRangeDependsOnTheType) {
  for (const char *type : {"hip", "vulkan"})
    EXPECT_EQ(getWidestPriorityRange(type).mostUrgent, -1) << type;
  for (const char *type : {"cpu", "cuda", "mtia", "plugin"})
    EXPECT_EQ(getWidestPriorityRange(type).mostUrgent, -3) << type;
}

TEST(Target, SplitsAtTheFirstColon) {
  Target target = take(Target::parse("ROCm:gfx90a:xnack-"));
  EXPECT_EQ(target.deviceType, "hip");
  EXPECT_EQ(target.architecture, "gfx90a:xnack-");
  EXPECT_EQ(take(Target::parse("cuda:sm_90")).str(), "cuda:sm_90");
  EXPECT_EQ(take(Target::parse("cpu")).str(), "cpu");
}

TEST(Target, RefusalsNameTheCause) {
  EXPECT_THAT(Target::parse("abacus"), FailsWith("unknown target 'abacus'"));
  EXPECT_THAT(Target::parse("cuda:"), FailsWith("architecture after ':'"));
}

TEST(Status, ContextComesFirstAndKeepsTheCode) {
  Status status = Status(StatusCode::Unavailable, "cause").withContext("here");
  EXPECT_EQ(status.code(), StatusCode::Unavailable);
  EXPECT_EQ(status.message(), "here: cause");
  EXPECT_OK(Status().withContext("here"));
}

TEST(Status, TryReturnsTheFirstFailure) {
  auto add = [](const Status &first, const Result<int> &second) -> Result<int> {
    SLUICE_TRY(first);
    SLUICE_TRY_ASSIGN(int value, Result(second));
    return value + 1;
  };
  Status one(StatusCode::InvalidArgument, "one");
  Status two(StatusCode::InvalidArgument, "two");
  EXPECT_EQ(take(add({}, 2)), 3);
  EXPECT_THAT(add(one, two), FailsWith("one"));
  EXPECT_THAT(add({}, two), FailsWith("two"));
}

TEST(Strings, ConcatTellsCharactersFromNumbers) {
  EXPECT_EQ(concat("a", ':', -12, std::string_view("b"), size_t{7}), "a:-12b7");
}

TEST(Strings, NormalizeNameLeavesInnerSpacesAndOtherAlphabets) {
  EXPECT_EQ(normalizeName("\n A É\r"), "a É");
}

TEST(SmallArray, OwnsItsElementsWithinAndBeyondItsRoom) {
  auto shared = std::make_shared<int>();
  for (long count = 0; count <= 3; ++count) {
    SmallArray<std::shared_ptr<int>, 2> first(count);
    std::ranges::fill(first, shared);
    auto copy = first;
    auto moved = std::move(first);
    EXPECT_EQ(shared.use_count(), 1 + 2 * count);
    EXPECT_EQ(copy, moved);
    copy = {shared};
    EXPECT_EQ(shared.use_count(), 2 + count);

    SmallArray<long, 2> zeros(count), numbers;
    EXPECT_EQ(std::ranges::count(zeros, 0), count);
    std::vector<long> sevens(count, 7);
    numbers.assign(sevens);
    zeros = std::move(numbers);
    EXPECT_TRUE(std::ranges::equal(zeros, sevens));
  }
  EXPECT_EQ(shared.use_count(), 1);
}
