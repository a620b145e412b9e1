"""Times a call on 16-element NumPy arrays, with the result in hand, beside the same `jax.jit` call.

The two take turns for several rounds. Each figure is the median of the rounds' means.
"""

import argparse
import statistics
import timeit

import jax
import numpy as np

import sluice

TARGET = 0.4
SOURCE = """
!vector = tensor<16xf32>
func.func @main(%x: !vector, %y: !vector) -> !vector {
  %empty = tensor.empty() : !vector
  %sum = linalg.add ins(%x, %y : !vector, !vector) outs(%empty : !vector) -> !vector
  return %sum : !vector
}
"""
# A call on host arrays has finished when Sluice returns. JAX's faster way to NumPy is asarray.
FORMS = {
    "A finished buffer": ("ours(x, y)", "theirs(x, y).block_until_ready()"),
    "np.from_dlpack": ("from_dlpack(ours(x, y))", "asarray(theirs(x, y))"),
    "np.asarray": ("asarray(ours(x, y))", "asarray(theirs(x, y))"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--runs", type=int, default=5000, help="timed calls in each round")
    options = parser.parse_args()

    jax.config.update("jax_platforms", "cpu")
    x, y = np.random.default_rng(0).standard_normal((2, 16), np.float32)
    ours = sluice.compile(SOURCE, "cpu")
    theirs = jax.jit(lambda x, y: x + y)
    for function in (ours, theirs):
        np.testing.assert_array_equal(function(x, y), x + y)
    names = {"ours": ours, "theirs": theirs, "x": x, "y": y}
    names |= {"from_dlpack": np.from_dlpack, "asarray": np.asarray}

    print(f"x + y in microseconds, jax {jax.__version__}")
    print(f"{'Result':20}{'Sluice':>8}{'jax.jit':>9}{'ratio':>7}  by round")
    for form, statements in FORMS.items():
        timers = [timeit.Timer(statement, globals=names) for statement in statements]
        rounds = [
            [timer.timeit(options.runs) / options.runs * 1e6 for timer in timers]
            for _ in range(options.rounds)
        ]
        first, second = (statistics.median(times) for times in zip(*rounds, strict=True))
        ratios = [own / peer for own, peer in rounds]
        print(
            f"{form:20}{first:8.2f}{second:9.2f}{first / second:7.2f}"
            f"  {min(ratios):.2f}-{max(ratios):.2f}"
            f"  at most {TARGET}: {'met' if first <= TARGET * second else 'not met'}"
        )


if __name__ == "__main__":
    main()
