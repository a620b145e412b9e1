"""torch.compile with Sluice, against PyTorch eager."""

import pytest

import sluice

torch = pytest.importorskip("torch")
report = pytest.importorskip("sluice.torch").report
functional = torch.nn.functional


def compile_for(device, function, **keywords):
    return torch.compile(function, backend="sluice", options={"device": device}, **keywords)


def make_model():
    return torch.nn.Sequential(
        torch.nn.Linear(20, 33), torch.nn.GELU(), torch.nn.LayerNorm(33), torch.nn.Softmax(-1)
    )


@torch.no_grad()
def test_one_program_serves_every_size():
    model = make_model()
    compiled = torch.compile(model, backend="sluice", dynamic=True)
    for rows in (5, 17, 64):
        x = torch.randn(rows, 20)
        torch.testing.assert_close(compiled(x), model(x))
    assert (report().programs, report().fallbacks) == (1, [])


@torch.no_grad()
def test_views_of_dynamic_shapes():
    def function(x):
        rows, length, _ = x.shape
        flat = (x * 2).view(rows * length, 6) + 1
        return flat.view(rows, length, -1, 2).exp().view(rows, -1) - 1, flat.view(1, -1, 3, 1) * 3

    compiled = compile_for("cpu", function)
    for shape in [(2, 5, 6), (4, 3, 6)]:
        x = torch.randn(shape)
        torch._dynamo.mark_dynamic(x, [0, 1])
        torch.testing.assert_close(compiled(x), function(x))
    assert (report().programs, report().fallbacks) == (1, [])


@pytest.mark.parametrize("device", ["cpu", "mtia"])
@torch.no_grad()
def test_weights_are_uploaded_once_and_updates_are_noticed(device):
    model, x = make_model(), torch.randn(3, 20)
    compiled = compile_for(device, model)
    copies = 0 if device == "cpu" else 1
    for _ in range(3):
        torch.testing.assert_close(compiled(x), model(x))
    assert report().uploads == 4 * copies

    weight = model[0].weight
    updates = [
        lambda: weight[7, 3].add_(5),
        lambda: weight.data.mul_(-1),
        lambda: setattr(weight, "data", torch.randn(33, 20)),
    ]
    for count, update in enumerate(updates, start=5):
        update()
        torch.testing.assert_close(compiled(x), model(x))
        assert report().uploads == count * copies
    assert report().programs == 1


@torch.no_grad()
def test_unsupported_ops_run_in_pytorch():
    def function(x):
        ordered = torch.sort(x.exp() + 1).values
        return torch.fft.fft(ordered * 2).real - x

    x = torch.randn(4, 8)
    torch.testing.assert_close(compile_for("cpu", function)(x), function(x))
    left = {fallback.op.split(".")[1] for fallback in report().fallbacks}
    assert {"sort", "_fft_r2c"} <= left
    assert not {"exp", "mul", "sub"} & left
    assert report().programs == 3
    assert "aten.sort" in str(report())


@torch.no_grad()
def test_random_numbers_are_pytorchs():
    def function(x):
        return x.exp() + torch.rand_like(x)

    x, compiled = torch.randn(8), compile_for("cpu", function)
    compiled(x)
    results = []
    for run in (compiled, function):
        torch.manual_seed(1)
        results.append(run(x))
    torch.testing.assert_close(*results)


def test_gradients_run_in_pytorch():
    model, x = make_model(), torch.randn(3, 20)
    compiled = compile_for("cpu", model)
    gradients = [torch.autograd.grad(f(x)[0, 0], model[0].weight) for f in (compiled, model)]
    torch.testing.assert_close(*gradients)
    assert report().programs == 0
    assert "gradients" in report().fallbacks[0].reason
    with torch.inference_mode():
        torch.testing.assert_close(compiled(x), model(x))
    assert report().programs == 1


@torch.no_grad()
def test_layouts_and_mutations_are_as_in_eager():
    def function(x, total):
        total.add_(x.sum(0))
        return x.t() * 2, x[1:], x.sum(), x > 0

    x = torch.randn(6, 10)[:, ::2]
    totals = torch.ones(5), torch.ones(5)
    actual = compile_for("cpu", function)(x, totals[0])
    torch.testing.assert_close(actual, function(x, totals[1]), check_stride=True)
    torch.testing.assert_close(*totals)
    assert report().fallbacks == []


@pytest.mark.parametrize("mask", ["boolean", "additive", "causal"])
@torch.no_grad()
def test_attention(mask):
    allowed = torch.rand(2, 1, 5, 7) < 0.7
    allowed[0, 0, 2] = False
    keywords = {
        "boolean": {"attn_mask": allowed},
        "additive": {"attn_mask": allowed.log(), "scale": 0.3},
        "causal": {"is_causal": True},
    }[mask]

    def function(*tensors):
        return functional.scaled_dot_product_attention(*tensors, **keywords)

    tensors = [torch.randn(2, 3, length, 8) for length in (5, 7, 7)]
    torch.testing.assert_close(compile_for("cpu", function)(*tensors), function(*tensors))
    assert report().fallbacks == []


@torch.no_grad()
def test_an_inferred_dynamic_size():
    def function(x):
        return x.view(*x.shape[:2], -1, 4).transpose(1, 2) * 2

    x = torch.randn(3, 5, 8)
    torch.testing.assert_close(compile_for("cpu", function, dynamic=True)(x), function(x))
    assert report().fallbacks == []


@torch.no_grad()
def test_results_share_no_memory():
    layer = torch.nn.Linear(2, 2)
    before = layer.weight.clone()
    compiled = compile_for("cpu", lambda x: (x + 1, x + 1, layer.weight.clone()))
    first, second, weight = compiled(torch.ones(4))
    first.zero_()
    weight.zero_()
    assert second.tolist() == [2, 2, 2, 2]
    assert torch.equal(layer.weight, before)


@torch.inference_mode()
def test_an_update_of_an_inference_tensor_is_noticed():
    layer, x = torch.nn.Linear(64, 64), torch.randn(2, 64)
    compiled = compile_for("mtia", layer)
    compiled(x)
    layer.weight[5] += 1
    torch.testing.assert_close(compiled(x), layer(x), rtol=0, atol=1e-4)


@torch.no_grad()
def test_an_empty_batch():
    assert compile_for("cpu", torch.nn.Linear(8, 4))(torch.randn(0, 3, 8)).shape == (0, 3, 4)


@torch.no_grad()
def test_appending_to_an_empty_cache():
    x = torch.randn(2, 3)
    compiled = compile_for("cpu", lambda x: torch.cat([torch.tensor([]), x + 1], dim=-2))
    torch.testing.assert_close(compiled(x), x + 1)
    assert report().fallbacks == []


@torch.no_grad()
def test_clamping_keeps_nan():
    def function(x):
        return x.clamp(0, 1), x.clamp(min=0.5), functional.relu6(x), x.long()[1:].clamp(max=2.5)

    x = torch.tensor([torch.nan, -3, 0.25, 9])
    compiled = torch.compile(function, backend="sluice", mode="reduce-overhead")
    torch.testing.assert_close(compiled(x), function(x), equal_nan=True)
    assert report().fallbacks == []


SPECIAL = {
    "equal": lambda x, y: (x == x, x.isfinite(), x == y),
    "numbers": lambda x, y: (x == 0.1, x > 0.1, x <= 0.1, (torch.tensor(0.1) < 0) | (x < 0)),
    "reciprocal": lambda x, y: (1 / x, x.isnan().long().reciprocal()),
    "extremes": lambda x, y: (x.maximum(y), x.minimum(y), x.clamp(y), x.clamp(max=y)),
    "positions": lambda x, y: (x.argmax(1), y.argmin(1, True), x.argmax(), *x.max(0), *y.min(1)),
    "remainders": lambda x, y: (x.fmod(y), x.fmod(0.1), x // y, x // 0.1),
}


@pytest.mark.parametrize("kind", SPECIAL)
@torch.no_grad()
def test_special_values_are_as_in_eager(kind):
    values = torch.tensor([1, torch.inf, -torch.inf, 0, torch.nan, -2.5, 0.1, 12345.678])
    # Each pair of values, and then without NaN.
    compiled = compile_for("cpu", SPECIAL[kind])
    for row in (values, values.nan_to_num(7, torch.inf, -torch.inf)):
        x, y = row.repeat(8, 1), row.repeat(8, 1).t().contiguous()
        torch.testing.assert_close(compiled(x, y), SPECIAL[kind](x, y), equal_nan=True)
    assert report().fallbacks == []


@torch.no_grad()
def test_a_max_pool_finds_nan():
    x = torch.tensor([[[[1, torch.nan, 3, 2], [0, 4, 5, 6]]]])
    for return_indices in (False, True):
        pool = torch.nn.MaxPool2d((2, 2), return_indices=return_indices)
        torch.testing.assert_close(compile_for("cpu", pool)(x), pool(x), equal_nan=True)
        assert bool(report().fallbacks) == return_indices


@torch.no_grad()
def test_torch_mlir_cannot_hang_the_process(monkeypatch):
    monkeypatch.setattr("sluice.torch._lowering._get_seconds", lambda graph: 1)
    assert compile_for("cpu", lambda x: x.softmax(0) + x)(torch.tensor(3.0)) == 4
    assert "torch-mlir was stopped" in report().fallbacks[0].reason


@torch.no_grad()
def test_torch_mlir_cannot_crash_the_process(monkeypatch):
    monkeypatch.setattr("sluice.torch._partition._find_obstacle", lambda node: None)
    assert compile_for("cpu", torch.nn.Linear(8, 4))(torch.randn(0, 3, 8)).shape == (0, 3, 4)
    assert "torch-mlir crashes" in report().fallbacks[0].reason


def test_a_bad_option_is_an_error():
    compiled = torch.compile(lambda x: x + 1, backend="sluice", options={"target": "cuda:sm_90"})
    with pytest.raises(Exception, match="cuda:sm_90"):
        compiled(torch.ones(2))


@torch.no_grad()
def test_a_bad_index_is_an_error():
    compiled = compile_for("cpu", torch.nn.Embedding(10, 4))
    with pytest.raises(sluice.Error, match="index"):
        compiled(torch.tensor([3, 10]))


def test_an_unknown_device_is_an_error():
    with pytest.raises(Exception, match="abacus"):
        compile_for("abacus", lambda x: x + 1)(torch.ones(2))
