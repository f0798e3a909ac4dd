#!/bin/bash
# Runs once every task of pi-sample.sh has succeeded:
#   sbatch --dependency="afterok:$(sbatch --parsable pi-sample.sh)" pi-total.sh
#SBATCH --job-name=pi-total
#SBATCH --time=1
#SBATCH --output=pi-total.out

awk '{ hits += $1; darts += $2 } END { printf "pi is about %.3f, from %d darts\n", 4 * hits / darts, darts }' \
  pi-sample-*.out
