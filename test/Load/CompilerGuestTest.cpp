//===- CompilerGuestTest.cpp - The compiler in someone else's process -----===//

#include "Compiling.h"

#include <cfenv>
#include <cmath>
#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <set>
#include <thread>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

using namespace sluice;
using namespace sluice::runtime;
using testing::HasSubstr;

static constexpr const char *kThirds = R"(
func.func @thirds(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = linalg.map ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>)
      (%in: f32, %out: f32) {
    %three = arith.constant 3.0 : f32
    %third = arith.divf %in, %three : f32
    linalg.yield %third : f32
  }
  return %y : tensor<?xf32>
})";

namespace {
class CompilerGuestTest : public CompilingTest {
protected:
  /// Returns the error, if any.
  static std::string compileAndRun(api::Device on,
                                   const api::CompileOptions &options = {}) {
    auto executable = api::Executable::compile(kThirds, on, options);
    if (!executable.ok())
      return getError(executable);
    auto result = read<float>(call(*executable, std::vector{6.0F}));
    return result.ok() && std::abs(result->front() - 2) > 1e-5F
               ? "a wrong result"
               : getError(result);
  }

  /// Returns once a thread that compiles and runs for ever is in a compile.
  void startEndlessCompiles(int skipped) {
    // SIGALRM ends a process that hangs.
    alarm(120);
    static std::atomic<int> begun = 0;
    std::thread([on = getDevice()] {
      api::CompileOptions options;
      options.onProgress = [](std::string_view stage) {
        begun += stage == "generating kernels";
      };
      while (compileAndRun(on, options).empty()) {
      }
    }).detach();
    EXPECT_TRUE(eventually([&] { return begun > skipped; }));
  }
};
} // namespace

CONFORMANCE_SUITE_OF(CompilerGuest, CompilerGuestTest);

TEST_P(CompilerGuest, LetsTheMainThreadExitAmidTheFirstCompile) {
  inFreshProcess([&] { startEndlessCompiles(/*skipped=*/0); });
}

TEST_P(CompilerGuest, LetsAnotherThreadExitAmidALaterCompile) {
  inFreshProcess([&] {
    startEndlessCompiles(/*skipped=*/1);
    std::jthread([] { std::exit(0); }).join();
  });
}

TEST_P(CompilerGuest, RefusesADestructorThatComesAfterLLVMs) {
  struct Late {
    ~Late() {
      std::cerr << getError(api::Executable::compile(kThirds, device));
    }
    api::Device device;
  };
  inFreshProcess(
      [&] {
        static Late late{getDevice()};
        EXPECT_EQ(getError(api::Executable::compile(kThirds, getDevice())), "");
      },
      /*code=*/0, "cannot compile: the process is exiting");
}

TEST_P(CompilerGuest, RefusesAChildThatWasForkedAmidACompile) {
  auto compileInChild = [&](const auto &matcher) {
    EXPECT_TRUE(passesInChild([&] {
      alarm(120);
      EXPECT_THAT(getError(api::Executable::compile(kThirds, getDevice())),
                  matcher);
    }));
  };
  Gate &begun = makeGate();
  Gate &forked = makeGate();
  api::CompileOptions options;
  options.onProgress = [&](std::string_view) {
    begun.open();
    forked.wait();
  };
  std::jthread other(
      [&] { EXPECT_EQ(compileAndRun(getDevice(), options), ""); });
  begun.wait();
  compileInChild(HasSubstr("forked while another thread was compiling"));
  forked.open();
  other.join();
  if (GetParam() == "cpu")
    compileInChild("");
}

/// The names in a folder of /proc/self, which are numbers.
static std::set<int> list(const std::string &folder) {
  std::set<int> numbers;
  for (const auto &entry :
       std::filesystem::directory_iterator("/proc/self/" + folder))
    numbers.insert(std::stoi(entry.path().filename()));
  return numbers;
}

/// A set of signals in the status file of a thread.
static uint64_t readSignals(int thread, std::string_view field) {
  std::ifstream status(concat("/proc/self/task/", thread, "/status"));
  for (std::string line; std::getline(status, line);)
    if (line.starts_with(field))
      return std::stoull(line.substr(field.size()), nullptr, 16);
  // The thread has ended.
  return ~uint64_t{0};
}

TEST_P(CompilerGuest, TakesNoSignalAndLeavesNoFileToAnExec) {
  inFreshProcess([&] {
    // The C library takes signals of its own when it starts a thread.
    std::jthread([] {}).join();
    uint64_t caught = readSignals(getpid(), "SigCgt:");
    uint64_t blocked = readSignals(getpid(), "SigBlk:");
    std::set<int> files = list("fd");

    TemporaryFolder cache;
    api::CompileOptions options;
    options.cache = SLUICE_ON;
    options.cacheDirectory = cache.path.c_str();
    options.onProgress = [&](std::string_view) {
      for (int file : list("fd"))
        EXPECT_TRUE(files.contains(file) || fcntl(file, F_GETFD) != 0) << file;
    };
    EXPECT_EQ(sluice_trace_start((cache.path + "/trace").c_str(), 0), 0);
    enqueueCounter(makeStream());
    EXPECT_EQ(compileAndRun(getDevice(), options), "");
    options.onProgress("");

    EXPECT_EQ(readSignals(getpid(), "SigCgt:"), caught);
    EXPECT_EQ(readSignals(getpid(), "SigBlk:"), blocked);
    for (int thread : list("task"))
      for (int signal : {SIGINT, SIGTERM, SIGCHLD, SIGALRM, SIGUSR1})
        EXPECT_TRUE(thread == getpid() ||
                    (readSignals(thread, "SigBlk:") >> (signal - 1) & 1))
            << "thread " << thread << " takes signal " << signal;
  });
}

TEST_P(CompilerGuest, IgnoresTheCallersFloatingPointMode) {
  REQUIRES(HostKernels);
  inFreshProcess([&] {
    // The first has a subnormal third, and the second's is rounded up.
    const std::vector<float> pair = {0x1p-126F, 1.0F};
    const std::vector<float> thirds = {0x1.555558p-128F, 0x1.555556p-2F};
    std::fesetround(FE_TOWARDZERO);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON);
#endif
    api::Executable executable =
        *api::Executable::compile(kThirds, getDevice());
    // Small kernels run on this thread, and large ones on workers too.
    for (size_t size : {2, 1 << 20}) {
      std::vector<float> input(size), expected(size);
      for (size_t i = 0; i < size; ++i) {
        input[i] = pair[i % 2];
        expected[i] = thirds[i % 2];
      }
      EXPECT_TRUE(*read<float>(call(executable, input)) == expected) << size;
    }
    volatile float one = 1;
    EXPECT_EQ(one / 3, 0x1.555554p-2F) << "the caller's mode was not restored";
  });
}
