gangway_library(hook net ${BOOST_JSON_LIBRARY})
