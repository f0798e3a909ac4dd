gangway_library(kube controller agent yaml-cpp ${BOOST_JSON_LIBRARY})
