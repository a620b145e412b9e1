"""Times MiniLM under torch.compile with Sluice, beside eager and Inductor.

Each runs in a process of its own with empty caches, and is stopped while another has its turn. A
cold compile is the first call, less the time that importing and loading the model take.
"""

import argparse
import multiprocessing
import os
import signal
import statistics
import tempfile
import time
from multiprocessing.connection import Connection

import numpy as np

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LENGTHS = (16, 128)
CONTENDERS = ("sluice", "eager", "inductor", "frozen")
TIME_TARGET, COMPILE_TARGET = 0.8, 1 / 3


def serve(name: str, folder: str, pipe: Connection) -> None:
    """Sends the first result for each length with its time, then times the lengths asked for."""
    for variable in ("SLUICE_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"):
        os.environ[variable] = tempfile.mkdtemp(dir=folder)
    import torch
    from transformers import AutoModel

    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    ids = {length: torch.randint(1000, 20000, (1, length)) for length in LENGTHS}
    masks = {length: torch.ones_like(ids[length]) for length in LENGTHS}
    model = AutoModel.from_pretrained(MODEL)
    if name != "eager":
        # Freezing lets Inductor pack the weights once, which then cannot be updated.
        options = {"freezing": True} if name == "frozen" else None
        torch._inductor.config.freezing = name == "frozen"
        backend = "sluice" if name == "sluice" else "inductor"
        model = torch.compile(model, backend=backend, dynamic=False, options=options)

    def call(length: int) -> tuple[float, torch.Tensor]:
        start = time.perf_counter()
        result = model(input_ids=ids[length], attention_mask=masks[length])[0]
        return time.perf_counter() - start, result

    pipe.send([(seconds, result.numpy().copy()) for seconds, result in map(call, LENGTHS)])
    while length := pipe.recv():
        pipe.send(statistics.median([call(length)[0] for _ in range(25)][5:]))


class Contender:
    def __init__(self, name: str, folder: str) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(name, folder, theirs))
        self.process.start()
        theirs.close()
        self.first_calls = self.pipe.recv()
        self.signal(signal.SIGSTOP)

    def signal(self, number: int) -> None:
        assert self.process.pid is not None
        os.kill(self.process.pid, number)

    def time(self, length: int) -> float:
        self.signal(signal.SIGCONT)
        self.pipe.send(length)
        seconds: float = self.pipe.recv()
        self.signal(signal.SIGSTOP)
        return seconds

    def close(self) -> None:
        self.signal(signal.SIGCONT)
        self.pipe.send(0)
        self.process.join()


def compare(contenders: dict[str, Contender], rounds: int) -> None:
    def print_row(label: str, values: dict[str, float], peers: list[str], target: float) -> None:
        line = f"{label:22}" + "".join(f"{value:10.2f}" for value in values.values())
        if best := min((values[name] for name in peers if name in values), default=None):
            ratio = values["sluice"] / best
            line += f"{ratio:8.2f} {'<=' if ratio <= target else 'NOT <='} {target:.2f}"
        print(line, flush=True)

    for name, contender in contenders.items():
        for (_, result), (_, expected) in zip(
            contender.first_calls, contenders["eager"].first_calls, strict=True
        ):
            np.testing.assert_allclose(result, expected, rtol=0, atol=1e-3, err_msg=name)
    print(" " * 22 + "".join(f"{name:>10}" for name in contenders))
    for length in LENGTHS:
        turns = [[c.time(length) for c in contenders.values()] for _ in range(rounds)]
        times = dict(zip(contenders, 1e3 * np.median(turns, axis=0), strict=True))
        print_row(f"{length} tokens, ms", times, list(CONTENDERS[1:]), TIME_TARGET)
    cold = {name: contender.first_calls[0][0] for name, contender in contenders.items()}
    print_row("cold compile, s", cold, ["inductor", "frozen"], COMPILE_TARGET)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=CONTENDERS[2:], default=CONTENDERS[2:])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    contenders: dict[str, Contender] = {}
    with tempfile.TemporaryDirectory() as folder:
        try:
            for name in (*CONTENDERS[:2], *options.peers):
                contenders[name] = Contender(name, folder)
            compare(contenders, options.rounds)
        finally:
            for contender in contenders.values():
                contender.close()


if __name__ == "__main__":
    main()
