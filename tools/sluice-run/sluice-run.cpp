//===- sluice-run.cpp - Compiles a program and runs it --------------------===//

#include "CompileFlags.h"
#include "OutputFile.h"
#include "Run.h"
#include "Tool.h"
#include "TraceFlag.h"

#include "sluice-c/Backend.h"
#include "sluice/Runtime/Event.h"
#include "sluice/Runtime/Plugins.h"
#include "sluice/Runtime/Registry.h"

#include "llvm/Support/CommandLine.h"

using namespace sluice;
namespace cl = llvm::cl;

namespace {
struct Flags {
  cl::OptionCategory category{"Options"};
  cl::opt<std::string> file{cl::Positional, cl::cat(category),
                            cl::desc("<MLIR file, or - for standard input>")};
  cl::opt<std::string> device{
      "device", cl::cat(category), cl::value_desc("type[:index]"),
      cl::desc("Where to run (default: the best accelerator, or else cpu)")};
  CompileFlags compile{category};
  cl::list<std::string> inputs{
      "input", cl::cat(category), cl::value_desc("value"),
      cl::desc(
          "The next argument: an .npy file, or inline as 2x2xf32=1,2,3,4")};
  cl::list<std::string> outputs{
      "output", cl::cat(category), cl::value_desc("file"),
      cl::desc("An .npy file for the next result (default: print it)")};
  cl::opt<unsigned> benchmark{
      "benchmark", cl::cat(category), cl::value_desc("N"),
      cl::desc("Time N more runs, and print the times as JSON")};
  TraceFlag trace{category};
  cl::opt<bool> cache{
      "cache", cl::cat(category), cl::init(true),
      cl::desc("Whether to keep compiled code on disk (default: true)")};
  cl::opt<std::string> cacheDirectory{
      "cache-dir", cl::cat(category), cl::value_desc("folder"),
      cl::desc(
          "The cache (default: SLUICE_CACHE_DIR, or else ~/.cache/sluice)")};
  cl::opt<bool> listDevices{"list-devices", cl::cat(category),
                            cl::desc("List the devices and exit")};
  cl::opt<bool> showCapabilities{
      "show-capabilities", cl::cat(category), cl::Hidden,
      cl::desc("List each device with the tags that tests may require")};
  cl::opt<std::string> target{
      "target", cl::cat(category), cl::Hidden,
      cl::value_desc("type:architecture"),
      cl::desc("Compile for another architecture, such as cpu:x86-64-v3")};
};
} // namespace

/// Any failure but a refusal is left for the tests to show.
static bool timesEvents(runtime::Device device) {
  Result<runtime::Event> event = runtime::Event::create(SLUICE_EVENT_TIMING);
  Result<runtime::Stream> stream = runtime::Stream::getCurrent(device);
  return !event.ok() || !stream.ok() ||
         event->record(*stream).code() != StatusCode::Unsupported;
}

static void printCapabilities(llvm::raw_ostream &out, runtime::Device device) {
  out << "  [";
  if (device.getKernelFormat() == SLUICE_KERNEL_FORMAT_HOST)
    out << " host-kernels";
  if (device.hasFlags(SLUICE_DEVICE_REPORTS_FAULTS))
    out << " reports-faults";
  if (timesEvents(device))
    out << " times-events";
  out << " ]";
}

static Status printDevices(llvm::raw_fd_ostream &out, bool showCapabilities) {
  for (const runtime::DeviceTypeInfo &info : runtime::listDevices()) {
    if (info.devices.empty())
      out << info.type << "  unavailable: " << info.unavailableReason << '\n';
    for (runtime::Device device : info.devices) {
      out << device.str() << "  " << device.getDescription();
      if (showCapabilities)
        printCapabilities(out, device);
      out << '\n';
    }
  }
  return finishWriting(out, "<stdout>");
}

static Status run(const Flags &flags) {
  SLUICE_TRY(runtime::getPluginStatus());
  if (flags.listDevices)
    return printDevices(llvm::outs(), flags.showCapabilities);
  if (flags.file.empty())
    return {StatusCode::InvalidArgument,
            "no program was given; see sluice-run --help"};
  if (flags.benchmark.getNumOccurrences() && flags.benchmark == 0)
    return {StatusCode::InvalidArgument, "--benchmark needs at least 1 run"};

  auto ifGiven = [](const cl::opt<std::string> &flag) {
    return flag.getNumOccurrences() ? std::optional(flag.getValue())
                                    : std::nullopt;
  };
  CompileOptions compile = flags.compile.getOptions(flags.file);
  compile.cache.enabled = flags.cache;
  compile.cache.directory = flags.cacheDirectory;
  RunOptions options{.file = flags.file,
                     .device = ifGiven(flags.device),
                     .target = ifGiven(flags.target),
                     .compile = std::move(compile),
                     .inputs = {flags.inputs.begin(), flags.inputs.end()},
                     .outputs = {flags.outputs.begin(), flags.outputs.end()},
                     .benchmarkRuns = flags.benchmark};
  std::vector<std::string> files = {options.file};
  llvm::append_range(files, options.inputs);
  llvm::append_range(files, options.outputs);
  return flags.trace.run(files,
                         [&] { return runProgram(options, llvm::outs()); });
}

int main(int argc, char **argv) {
  Flags flags;
  return runTool("sluice-run", "Compiles an MLIR program and runs it",
                 flags.category, {argv, size_t(argc)},
                 [&] { return run(flags); });
}
