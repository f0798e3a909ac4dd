gangway_library(api dashboard cli_native net config ${BOOST_JSON_LIBRARY})
