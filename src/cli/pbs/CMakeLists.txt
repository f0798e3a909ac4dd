gangway_library(cli_pbs cli_slurm config dialect_pbs)
