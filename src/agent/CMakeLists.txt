gangway_library(agent net config dialect_pbs spdlog::spdlog ${HWLOC_LIBRARY})
