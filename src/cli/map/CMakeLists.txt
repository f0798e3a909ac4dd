gangway_library(cli_map cli_native cli_slurm dialect_pbs)
