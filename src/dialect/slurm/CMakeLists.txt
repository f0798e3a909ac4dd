gangway_library(dialect_slurm model)
