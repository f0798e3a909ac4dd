gangway_library(cli_slurm cli_common dialect_slurm ${BOOST_JSON_LIBRARY})
