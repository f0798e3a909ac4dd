gangway_library(cli_host cli_native cli_slurm agent kube)
