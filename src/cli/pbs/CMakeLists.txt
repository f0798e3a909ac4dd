gangway_library(cli_pbs cli_slurm dialect_pbs)
