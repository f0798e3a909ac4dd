gangway_library(agent net config dialect_slurm spdlog::spdlog ${HWLOC_LIBRARY})
