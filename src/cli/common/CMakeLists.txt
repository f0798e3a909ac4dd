gangway_library(cli_common client ${BOOST_JSON_LIBRARY})
