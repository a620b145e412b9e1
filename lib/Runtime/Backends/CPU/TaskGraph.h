//===- TaskGraph.h - A prebuilt graph of kernels --------------------------===//
//
// A graph is one command of the stream that it is launched on. While it is at
// the head, its kernels line up in the scheduler as they become ready, each
// with its own priority, so branches overlap as they would on streams.
//
//===----------------------------------------------------------------------===//

#ifndef SLUICE_LIB_RUNTIME_BACKENDS_CPU_TASKGRAPH_H
#define SLUICE_LIB_RUNTIME_BACKENDS_CPU_TASKGRAPH_H

#include "Backends/CPU/CPUStream.h"

#include <span>

namespace sluice::runtime::cpu {

/// Its launches never overlap, so all state of a run is in the graph.
class TaskGraph {
public:
  TaskGraph(CPUDevice &device, const SluiceGraph &description);

  /// Gives nodes their present values, behind the launches that are pending.
  void enqueueUpdates(CPUStream &stream, std::span<const uint32_t> changed);

  /// Whether every kernel is too small to be worth another thread.
  bool isTiny() const { return tiny; }
  /// Runs everything on this thread.
  void runSerially(SluiceTicket ticket);
  /// Takes over `stream`, at whose head the graph is, and completes that head
  /// when all has run.
  void start(CPUStream &stream, SluiceTicket ticket);

private:
  struct Lane;

  struct Task {
    const Kernel &getKernel() const {
      return *std::get_if<Kernel>(&command.action);
    }

    Command command = {};
    Lane *lane = nullptr;
    /// The most urgent comes first.
    std::vector<Task *> successors;
    uint32_t dependencyCount = 0;
    std::atomic<uint32_t> finishedDependencies = 0;
  };

  /// At most one task of a lane is ready at a time, so one job serves them all.
  struct Lane final : Job {
    Lane(TaskGraph &graph, int32_t priority);
    void finish(Runner &runner) override { graph.proceedFrom(task, runner); }

    TaskGraph &graph;
    Task *task = nullptr;
  };

  static void applyUpdates(SluiceTicket, void *graph, const void *payload);
  void submit(Task &task, bool byRunner);
  void proceedFrom(Task *done, Runner &runner);

  CPUDevice &device;
  const SluiceGraph &description;
  std::vector<Task> tasks;
  /// The most urgent comes first.
  std::vector<Task *> roots;
  std::vector<std::unique_ptr<Lane>> lanes;
  /// What the tasks' payloads point into.
  std::vector<uint64_t> arguments;
  bool tiny = true;
  /// For the enqueuing thread, so that updates allocate nothing.
  std::vector<uint64_t> updates;

  CPUStream *runningOn = nullptr;
  SluiceTicket runningTicket = {};
  /// Tasks that are ready or running.
  alignas(kCacheLineSize) std::atomic<size_t> active = 0;
};

} // namespace sluice::runtime::cpu

#endif // SLUICE_LIB_RUNTIME_BACKENDS_CPU_TASKGRAPH_H
