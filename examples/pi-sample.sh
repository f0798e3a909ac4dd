#!/bin/bash
# An array whose tasks throw darts at a quarter circle, four tasks at a time. pi-total.sh adds them up.
#SBATCH --job-name=pi-sample
#SBATCH --array=1-16%4
#SBATCH --mem=100M
#SBATCH --time=5
#SBATCH --output=pi-sample-%a.out

awk -v seed="$SLURM_ARRAY_TASK_ID" 'BEGIN {
  srand(seed)
  for (darts = 0; darts < 500000; darts++) if (rand() ^ 2 + rand() ^ 2 <= 1) hits++
  print hits, darts
}'
