"""Runs the programs beside this file with --trace, and checks each trace against its source."""

import argparse
import itertools
import json
import re
import sys
from decimal import Decimal
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "Inputs"))
from batch import Batch

SOURCE = Path(__file__).with_name("programs.mlir")
LINES = {
    found[1]: number
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    if (found := re.search(r"\S // (\w+)$", line))
}


def end(event):
    return event["ts"] + event["dur"]


class Trace:
    """Reading one checks what holds for all."""

    def __init__(self, path):
        document = json.loads(path.read_bytes().decode("utf-8"), parse_float=Decimal)
        assert document["otherData"]["droppedEvents"] == 0
        self.events = document["traceEvents"]
        self.tracks = {e["tid"]: e["args"] for e in self.find(name="thread_name")}
        for track, about in self.tracks.items():
            slices = sorted(self.find(ph="X", tid=track), key=lambda e: (e["ts"], -e["dur"]))
            if "priority" in about:
                self.check_stream(slices)
            else:
                self.check_thread(slices)
        assert {e["tid"] for e in self.find(ph="X")} <= set(self.tracks)
        assert (
            len(self.find(ph="s")) == len(self.find(ph="f")) == len(self.find(ph="X", cat="wait"))
        )

    @staticmethod
    def check_stream(slices):
        for earlier, later in itertools.pairwise(slices):
            assert end(earlier) < later["ts"], (earlier, later)
        for event in slices:
            assert event["dur"] >= 0 and event["args"].get("enqueued", 0) <= event["ts"], event

    @staticmethod
    def check_thread(slices):
        enclosing = []
        for event in slices:
            enclosing = [outer for outer in enclosing if end(outer) > event["ts"]]
            assert all(end(event) <= end(outer) for outer in enclosing), event
            enclosing.append(event)

    def find(self, **fields):
        return [e for e in self.events if fields.items() <= e.items()]

    def at(self, tag, category):
        """The one slice of that category from the line with that comment."""
        (event,) = (
            e
            for e in self.find(ph="X", cat=category)
            if e["args"].get("location", "").startswith(f"{SOURCE}:{LINES[tag]}:")
        )
        return event

    def expect_arrow(self, record, wait):
        (start,) = self.find(ph="s", tid=record["tid"], ts=record["ts"])
        (finish,) = self.find(ph="f", id=start["id"], tid=wait["tid"], bp="e")
        assert record["ts"] <= end(wait) < finish["ts"] < end(wait) + 1
        assert self.find(ph="X", cat="resume", tid=wait["tid"], ts=finish["ts"])


def check_two_streams(run, options):
    status, output, trace = run("two_streams")
    assert status == 0, output
    priority = int(re.search(r"^index=(-?\d+)", output, re.MULTILINE)[1])

    fill, copy = trace.at("fill", "fill"), trace.at("copy", "copy")
    first, second = trace.at("first", "kernel"), trace.at("second", "kernel")
    host = trace.at("host", "host call")
    assert first["name"] == second["name"], "the two kernels should have been merged"
    assert fill["args"]["bytes"] == copy["args"]["bytes"] == 4 * 4096
    assert (copy["args"]["from"], copy["args"]["to"]) == ("device", "host")

    slow, urgent = first["tid"], second["tid"]
    assert slow != urgent and {fill["tid"], copy["tid"], host["tid"]} == {slow}
    for track, expected in (slow, 0), (urgent, priority):
        about = trace.tracks[track]
        assert about["priority"] == expected
        assert re.fullmatch(rf"{options.device} stream \d+ \(priority {expected}\)", about["name"])
        assert about["clock"] == ("device" if options.timed else "host")

    wait, join = trace.at("wait", "wait"), trace.at("join", "wait")
    assert len(trace.find(ph="s")) == 2 and (wait["tid"], join["tid"]) == (urgent, slow)
    record, tail = trace.at("record", "record"), trace.at("join", "record")
    assert (record["tid"], tail["tid"]) == (slow, urgent)
    trace.expect_arrow(record, wait)
    trace.expect_arrow(tail, join)

    for earlier, later in itertools.pairwise([fill, first, record, second, tail, copy, host]):
        assert end(earlier) <= later["ts"], (earlier, later)
    call, synchronize = trace.at("call", "call"), trace.at("synchronize", "synchronize")
    assert call["name"] == "two_streams" and call["tid"] == synchronize["tid"]
    assert call["ts"] <= fill["args"]["enqueued"] and end(host) <= end(synchronize) <= end(call)

    samples = [e["args"] for e in trace.find(ph="C", name=f"{options.device} memory")]
    assert max(s["in use"] for s in samples) == 2 * 4 * 4096 and samples[-1]["in use"] == 0
    assert all(s["in use"] <= s["reserved"] for s in samples)
    assert any(e["args"]["in use"] >= 4 * 4096 for e in trace.find(ph="C", name="host memory"))

    whole, *phases = sorted(trace.find(cat="compile"), key=lambda e: e["ts"])
    assert whole["args"]["location"] == str(SOURCE)
    assert [e["name"] for e in phases] == [
        "reading the program",
        "generating kernels",
        "optimizing",
        "generating machine code",
        "loading",
    ]
    assert end(phases[-1]) <= end(whole) <= call["ts"]
    passes = trace.find(cat="pass")
    assert any(e["name"].startswith("convert-sluice-to-") for e in passes)
    assert all(phases[1]["ts"] <= e["ts"] and end(e) <= end(phases[1]) for e in passes)


def check_fault(run):
    status, output, trace = run("faults")
    assert status == 1 and "thread 5 failed" in output, output
    kernel = trace.at("fault", "kernel")
    assert (kernel["args"]["grid"], kernel["args"]["block"]) == ([8, 1, 1], [1, 1, 1])
    for event in kernel, trace.at("found", "synchronize"), *trace.find(cat="call"):
        assert "thread 5 failed" in event["args"]["failure"], event


def check_odd_text(run):
    status, _, trace = run("refuses", "--input=i1=false")
    assert status == 1
    (failure,) = trace.find(cat="failure")
    assert failure["args"]["failure"].endswith('a "quoted" \\ and \x01\n\ufffd\ufffd \u20ac')

    status, output, trace = run(b'odd "\\\x07\xff'.decode(errors="surrogateescape"))
    assert status == 0, output
    assert [e["name"] for e in trace.find(cat="call")] == ['odd "\\\x07\ufffd']
    (host,) = trace.find(cat="host call")
    # A stray byte, an overlong zero, a surrogate, a code that is too large and a cut character.
    bad = " ".join("\ufffd" * count for count in (1, 2, 3, 4, 2))
    assert host["args"]["location"] == f'"\\\x1b\n \xe9 \U0001f600 {bad}:7:9'


def check_repetition(run):
    """Enough launches for times to be collected on the way, and enough calls for replay."""
    status, output, trace = run("repeats", "--input=64xf32=1", "--benchmark=99")
    assert status == 0, output
    kernels, calls = trace.find(cat="kernel"), trace.find(cat="call")
    assert len(kernels) == len(calls) == 100
    for kernel, call, next_call in zip(kernels, calls, calls[1:], strict=False):
        assert kernel["args"]["location"].startswith(f"{SOURCE}:{LINES['repeated']}:")
        assert call["ts"] <= kernel["ts"] and end(kernel) <= next_call["ts"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", required=True)
    parser.add_argument("--faults", action="store_true")
    parser.add_argument("--timed", action="store_true")
    options, flags = parser.parse_known_args()
    paths = (options.folder / f"{number}.json" for number in itertools.count())

    with Batch("sluice-run") as tool:

        def run(entry, *arguments):
            path = next(paths)
            common = [SOURCE, f"--device={options.device}", *flags, f"--trace={path}"]
            return *tool.run(*common, f"--entry={entry}", *arguments), Trace(path)

        check_two_streams(run, options)
        check_odd_text(run)
        check_repetition(run)
        if options.faults:
            check_fault(run)


if __name__ == "__main__":
    main()
