gangway_library(agent directory net config dialect_pbs spdlog::spdlog ${HWLOC_LIBRARY})
