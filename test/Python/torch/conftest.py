import pytest


@pytest.fixture(autouse=True)
def fresh_backend():
    torch = pytest.importorskip("torch")
    pytest.importorskip("torch_mlir")
    import sluice.torch

    torch.compiler.reset()
    torch.manual_seed(0)
    sluice.torch.reset_report()
