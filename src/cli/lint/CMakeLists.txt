gangway_library(cli_lint cli_pbs cli_slurm)
