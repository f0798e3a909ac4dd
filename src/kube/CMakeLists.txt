gangway_library(kube controller yaml-cpp ${BOOST_JSON_LIBRARY})
