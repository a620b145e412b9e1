"""Usage: bert_layer.py SCRATCH [FLAG]...

Runs bert-layer.mlir with sluice-run's FLAGs, and compares it with NumPy in double precision.
"""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np

BATCH, LENGTH, HEADS, FEATURES, INNER = 2, 37, 3, 39, 83


def normalize(x, gain, shift):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt(x.var(-1, keepdims=True) + 1e-12) * gain + shift


def layer(x, mask, wq, bq, wk, bk, wv, bv, wo, bo, g1, s1, wi, bi, wf, bf, g2, s2):
    q, k, v = (
        (x @ weights + bias).reshape(BATCH, LENGTH, HEADS, -1).swapaxes(1, 2)
        for weights, bias in [(wq, bq), (wk, bk), (wv, bv)]
    )
    powers = np.exp(q @ k.swapaxes(2, 3) / math.sqrt(q.shape[-1])) * mask[:, None, None, :]
    context = powers / powers.sum(-1, keepdims=True) @ v
    middle = normalize(context.swapaxes(1, 2).reshape(x.shape) @ wo + bo + x, g1, s1)
    inner = middle @ wi + bi
    active = inner * (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
    return normalize(active @ wf + bf + middle, g2, s2)


def make_inputs():
    random = np.random.default_rng(2026)

    def reals(*shape):
        return random.standard_normal(shape, np.float32)

    def dense(inputs, outputs):
        return [reals(inputs, outputs) / np.float32(math.sqrt(inputs)), reals(outputs)]

    # The second sequence is padded.
    inputs = [reals(BATCH, LENGTH, FEATURES), np.arange(LENGTH) < np.array([[LENGTH], [23]])]
    for _ in "qkvo":
        inputs += dense(FEATURES, FEATURES)
    inputs += [reals(FEATURES), reals(FEATURES), *dense(FEATURES, INNER)]
    return [*inputs, *dense(INNER, FEATURES), reals(FEATURES), reals(FEATURES)]


def main():
    scratch = Path(sys.argv[1])
    scratch.mkdir(parents=True, exist_ok=True)
    inputs = make_inputs()
    command = ["sluice-run", Path(__file__).with_name("bert-layer.mlir"), *sys.argv[2:]]
    for i, array in enumerate(inputs):
        np.save(scratch / f"in{i}.npy", array)
        command.append(f"--input={scratch}/in{i}.npy")
    output = scratch / "out.npy"
    output.unlink(missing_ok=True)
    subprocess.run([*command, f"--output={output}"], check=True)

    expected = layer(*(array.astype(np.float64) for array in inputs))
    actual = np.load(output).astype(np.float64)
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5, strict=True)
    print(f"the largest error is {np.abs(actual - expected).max():.2g}")


if __name__ == "__main__":
    main()
