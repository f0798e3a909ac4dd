gangway_library(api dashboard cli_native cli_pbs net config ${BOOST_JSON_LIBRARY})
