gangway_library(config os model yaml-cpp)
