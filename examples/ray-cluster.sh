#!/bin/bash
# A Ray cluster on the job's nodes, and a program that uses it. Submit it from this folder, with ray on PATH:
#     micromamba create -n ray -c conda-forge python ray-core && micromamba activate ray
#     sbatch ray-cluster.sh
# Ray runs the code of anyone who can reach its ports, unless it has a token.
#SBATCH --job-name=ray-cluster
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --mem=3G
#SBATCH --time=10
set -e

# The script runs on the first node. Nodes that `gangway up --nodes` made have no address but this machine's.
head=$SLURMD_NODENAME
address=$(getent ahostsv4 "$head" | awk 'NR == 1 { print $1 }')
port=$((20000 + SLURM_JOB_ID % 10000))
RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RAY_ADDRESS=${address:-127.0.0.1}:$port RAY_AUTH_MODE=token RAY_AUTH_TOKEN RAY_USAGE_STATS_ENABLED=0
# Ray's sockets go here, so the path must be short, and the same on every node.
export RAY_TMPDIR=/tmp/ray-job-$SLURM_JOB_ID
trap 'srun --overlap rm -rf "$RAY_TMPDIR"' EXIT

# Ray would otherwise size itself from the whole machine.
size=(--num-cpus="$SLURM_CPUS_PER_TASK" --num-gpus="${SLURM_GPUS_ON_NODE:-0}" --object-store-memory=200000000)
srun --nodes=1 --ntasks=1 --nodelist="$head" \
  ray start --block --head --node-ip-address="${RAY_ADDRESS%:*}" --port="$port" --include-dashboard=false "${size[@]}" &
until python -c 'import ray; ray.init()' 2>/dev/null; do
  kill -0 $!
  sleep 1
done
others=$((SLURM_JOB_NUM_NODES - 1))
if ((others > 0)); then
  srun --nodes="$others" --ntasks="$others" --exclude="$head" ray start --block --address="$RAY_ADDRESS" "${size[@]}" &
fi

# The cluster ends with the script.
python ray_cluster.py
