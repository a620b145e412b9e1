"""Inference on several devices, with a process for each.

    torchrun --nproc-per-node=2 examples/distributed.py --device=cuda

Each rank takes a share of the batch. The ranks of a machine share Sluice's disk cache, so the first
compiles and the others load what it made.
"""

import argparse
import os

import torch
import torch.distributed as dist

import sluice

ROWS_PER_RANK = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="a device type, such as cuda or vulkan")
    kind = parser.parse_args().device
    count = sluice.get_device_module(kind).device_count()
    if count == 0:
        parser.error(f"there is no {kind} device")
    local_rank = int(os.environ["LOCAL_RANK"])
    device = f"{kind}:{local_rank % count}"

    dist.init_process_group("gloo")
    ranks = dist.get_world_size()
    # Every rank makes the same weights and the same batch.
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(128, 512), torch.nn.GELU(), torch.nn.Linear(512, 10)
    ).requires_grad_(False)
    batch = torch.randn(ranks * ROWS_PER_RANK, 128)
    share = batch.chunk(ranks)[dist.get_rank()]

    compiled = torch.compile(model, backend="sluice", options={"device": device})
    if local_rank == 0:
        compiled(share)
    dist.barrier()
    result = compiled(share)

    results = [torch.empty_like(result) for _ in range(ranks)]
    dist.all_gather(results, result)
    devices = [device] * ranks
    dist.all_gather_object(devices, device)
    if dist.get_rank() == 0:
        error = (torch.cat(results) - model(batch)).abs().max().item()
        print(
            f"{len(batch)} rows on {', '.join(devices)}; largest difference from eager: {error:.1e}"
        )
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
