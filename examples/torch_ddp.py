"""Fits y = 3x + 1. Each rank has one point, so the line comes out only if they share their gradients."""

import os

import torch
import torch.distributed as dist


def main() -> None:
    rank, ranks = int(os.environ["SLURM_PROCID"]), int(os.environ["SLURM_NTASKS"])
    has_gpu = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ['SLURM_LOCALID']}" if has_gpu else "cpu")
    dist.init_process_group("nccl" if has_gpu else "gloo", rank=rank, world_size=ranks)

    x = torch.tensor([[2 * rank / max(ranks - 1, 1) - 1]], device=device)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1).to(device))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
    for _ in range(60):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(x), 3 * x + 1).backward()
        optimizer.step()

    if rank == 0:
        print(f"{ranks} ranks found y = {model.module.weight.item():.3f} x + {model.module.bias.item():.3f}")
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
