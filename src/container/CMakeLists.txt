gangway_library(container os dialect_slurm)
