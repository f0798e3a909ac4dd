gangway_library(config os model dialect_slurm yaml-cpp)
