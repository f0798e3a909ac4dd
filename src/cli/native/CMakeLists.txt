gangway_library(cli_native cli_common dialect_slurm ${BOOST_JSON_LIBRARY})
