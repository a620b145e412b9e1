"""Runs random kernels that reduce inside branches and loops which only some threads take.

The reference runs each statement for all threads at once, under a mask. A statement is its text
and a function `run(values, mask)`, where `values` maps each name to an array over the threads.
"""

import argparse
import itertools
import random
import subprocess
from pathlib import Path

import numpy as np

MAX_THREADS, MAX_DEPTH, MAX_TRIPS = 64, 3, 3


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = (f"%v{number}" for number in itertools.count())
        self.threads = np.arange(self.random.choice([7, 40, 64]), dtype=np.int32)

    def block(self, scope, depth):
        """Returns the text, the function and the name of the result."""
        kinds = [self.arithmetic, self.reduction, self.reduction, self.private_memory]
        kinds += [self.branch, self.loop] * (depth < MAX_DEPTH)
        scope, statements = list(scope), []
        for kind in [*self.random.choices(kinds, k=self.random.randint(1, 3)), self.arithmetic]:
            result, a, b = next(self.names), self.random.choice(scope), scope[-1]
            statements.append(kind(result, a, b, scope, depth + 1))
            scope.append(result)

        def run(values, mask):
            for _, statement in statements:
                statement(values, mask)

        return "\n".join(text for text, _ in statements), run, scope[-1]

    def arithmetic(self, result, a, b, *_):
        op, function = self.random.choice([("addi", np.add), ("xori", np.bitwise_xor)])

        def run(values, _):
            values[result] = function(values[a], values[b])

        return f"{result} = arith.{op} {a}, {b} : i32", run

    def reduction(self, result, a, *_):
        op, size = self.random.choice(
            [("subgroup_reduce add {}", 32), ("all_reduce add {} {{}}", 64)]
        )
        groups = self.threads // size

        def run(values, mask):
            sums = [values[a][mask & (groups == group)].sum() for group in groups]
            values[result] = np.array(sums).astype(np.int32)

        return f"{result} = gpu.{op.format(a)} : (i32) -> i32", run

    def private_memory(self, result, a, *_):
        def run(values, mask):
            values[result], values["%own"] = (
                values["%own"],
                np.where(mask, values[a], values["%own"]),
            )

        return f"{result} = memref.load %own[] : !own\nmemref.store {a}, %own[] : !own", run

    def branch(self, result, a, _, scope, depth):
        then, run_then, first = self.block(scope, depth)
        otherwise, run_otherwise, second = self.block(scope, depth)

        def run(values, mask):
            odd = values[a] & 1 == 1
            run_then(values, mask & odd)
            run_otherwise(values, mask & ~odd)
            values[result] = np.where(odd, values[first], values[second])

        text = f"""{result}odd = arith.trunci {a} : i32 to i1
            {result} = scf.if {result}odd -> i32 {{ {then}
              scf.yield {first} : i32
            }} else {{ {otherwise}
              scf.yield {second} : i32
            }}"""
        return text, run

    def loop(self, result, a, b, scope, depth):
        """Carries two values, of which one takes the other's place."""
        i, older, newer = itertools.islice(self.names, 3)
        body, run_body, last = self.block([*scope, i, older, newer], depth)

        def run(values, mask):
            values[older], values[newer] = values[a], values[b]
            for trip in range(MAX_TRIPS):
                inside = mask & (trip < values[a] & MAX_TRIPS)
                values[i] = np.full_like(self.threads, trip)
                run_body(values, inside)
                values[older], values[newer] = (
                    np.where(inside, values[newer], values[older]),
                    np.where(inside, values[last], values[newer]),
                )
            values[result] = values[newer]

        text = f"""{result}trips = arith.andi {a}, %most : i32
            {result}older, {result} = scf.for {i} = %zero to {result}trips step %one
                iter_args({older} = {a}, {newer} = {b}) -> (i32, i32) : i32 {{ {body}
              scf.yield {newer}, {last} : i32, i32
            }}"""
        return text, run


def write_launch(seed):
    """Returns the text, and what its threads must store."""
    generator = Generator(seed)
    threads = generator.threads
    values = {"%most": 0 * threads + MAX_TRIPS, "%two": 0 * threads + 2, "%i": threads}
    code, run, result = generator.block(values, depth=0)
    values["%own"] = threads
    run(values, threads >= 0)
    text = f"""
      %row{seed} = arith.constant {seed} : index
      %n{seed} = arith.constant {len(threads)} : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
          threads(%tx, %ty, %tz) in (%sx = %n{seed}, %sy = %c1, %sz = %c1) private(%own: !own) {{
        %i = arith.index_cast %tx : index to i32
        memref.store %i, %own[] : !own
        {code}
        %kept = memref.load %own[] : !own
        %both = arith.addi {result}, %kept : i32
        memref.store %both, %out[%row{seed}, %tx] : !results
        gpu.terminator
      }}"""
    return text, values[result] + values["%own"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--kernels", type=int, required=True)
    options, flags = parser.parse_known_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    source, output = options.scratch / "main.mlir", options.scratch / "y.npy"

    launches, expected = zip(*map(write_launch, range(options.kernels)), strict=True)
    source.write_text(f"""
        !own = memref<i32, #gpu.address_space<private>>
        !results = memref<{options.kernels}x{MAX_THREADS}xi32>
        func.func @main(%two: i32) -> !results {{
          %c1 = arith.constant 1 : index
          %zero = arith.constant 0 : i32
          %one = arith.constant 1 : i32
          %most = arith.constant {MAX_TRIPS} : i32
          %out = memref.alloc() : !results
          {"".join(launches)}
          return %out : !results
        }}""")
    subprocess.run(
        ["sluice-run", source, *flags, "--input=i32=2", f"--output={output}"], check=True
    )
    for seed, (row, values) in enumerate(zip(np.load(output), expected, strict=True)):
        np.testing.assert_array_equal(row[: len(values)], values, f"kernel {seed}")


if __name__ == "__main__":
    main()
