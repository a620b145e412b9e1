"""Times the kit's kernels, a launch and a graph in PyTorch, on the GPU if it has one."""

import statistics
import sys
import time

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
wait = torch.cuda.synchronize if device == "cuda" else lambda: None
runs = int(sys.argv[1])


def report(name, call, count=1):
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - start)
    print(f"{name:12} {statistics.median(times[1:]) * 1e6 / count:12.1f} us")


def make(*shape):
    return torch.randn(shape, device=device)


def chain():
    for _ in range(1000):
        counter.add_(1)


print(f"PyTorch {torch.__version__}, eager, on {device}")
x, bias, scores, a, counter = make(2048, 1024), make(1024), make(4096, 512), make(512, 512), make(1)
report("bias_gelu", lambda: torch.nn.functional.gelu(x + bias))
report("softmax", lambda: scores.softmax(1))
report("matmul", lambda: a @ a)
report("launch", chain, 1000)
if device == "cuda":
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        chain()
    report("graph node", graph.replay, 1000)
