#!/bin/bash
# PyTorch's DistributedDataParallel, with one process for each task. Submit it from this folder, with a python
# on PATH that has torch:
#     micromamba create -n torch -c conda-forge python pytorch && micromamba activate torch
#     sbatch torch-ddp.sh
# For GPUs, add --gpus-per-node with as many as there are tasks on a node.
#SBATCH --job-name=torch-ddp
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --mem=2G
#SBATCH --time=10

# Rank 0 is on the first node. Nodes that `gangway up --nodes` made have no address but this machine's.
first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
getent hosts "$first" >/dev/null || first=127.0.0.1
export MASTER_ADDR=$first MASTER_PORT=$((15000 + SLURM_JOB_ID % 10000))
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}

srun --kill-on-bad-exit python torch_ddp.py
