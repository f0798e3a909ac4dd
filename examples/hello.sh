#!/bin/bash
# Four tasks over two nodes: gangway up --nodes 2, then sbatch hello.sh
#SBATCH --job-name=hello
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=1
#SBATCH --output=hello-%j.out

echo "job $SLURM_JOB_ID has $SLURM_JOB_NODELIST"
# shellcheck disable=SC2016  # each task expands its own variables
srun sh -c 'echo "task $SLURM_PROCID runs on $SLURMD_NODENAME"' | sort
