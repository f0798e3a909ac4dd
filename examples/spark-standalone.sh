#!/bin/bash
# A standalone Spark cluster on the job's nodes, and a program that uses it. Submit it from this folder, with
# Spark and Java on PATH:
#     micromamba create -n spark -c conda-forge python pyspark openjdk=17 && micromamba activate spark
#     sbatch spark-standalone.sh
#SBATCH --job-name=spark-standalone
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --mem=3G
#SBATCH --time=10
set -e

# The script runs on the first node. Nodes that `gangway up --nodes` made have no address but this machine's.
head=$SLURMD_NODENAME
if ! getent hosts "$head" >/dev/null; then
  head=127.0.0.1
  export SPARK_LOCAL_IP=$head
fi
port=$((20000 + SLURM_JOB_ID % 10000))
master=spark://$head:$port

# Spark runs the code of anyone who can reach its ports, unless it has a secret. Every node reads this file.
settings=$(mktemp "$PWD/spark-$SLURM_JOB_ID.XXXXXX")
trap 'rm -f "$settings"' EXIT
cat >"$settings" <<SETTINGS
spark.authenticate true
spark.authenticate.secret $(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
spark.master.rest.enabled false
spark.ui.enabled false
SETTINGS

spark-class org.apache.spark.deploy.master.Master --host "$head" --port "$port" --webui-port 0 \
  --properties-file "$settings" &
until (: <>"/dev/tcp/$head/$port") 2>/dev/null; do
  kill -0 $!
  sleep 1
done

# Spark would otherwise size itself from the whole machine. Each node's $TMPDIR is removed when the job ends.
# shellcheck disable=SC2016
srun sh -c 'SPARK_LOCAL_DIRS=$TMPDIR exec spark-class org.apache.spark.deploy.worker.Worker --work-dir "$TMPDIR" "$@"' \
  worker --cores "$SLURM_CPUS_PER_TASK" --memory 1g --webui-port 0 --properties-file "$settings" "$master" &

# The cluster ends with the script.
spark-submit --master "$master" --properties-file "$settings" --executor-memory 1g \
  --conf spark.cores.max=$((SLURM_JOB_NUM_NODES * SLURM_CPUS_PER_TASK)) \
  --conf spark.scheduler.minRegisteredResourcesRatio=1 --conf spark.scheduler.maxRegisteredResourcesWaitingTime=5min \
  spark_standalone.py
