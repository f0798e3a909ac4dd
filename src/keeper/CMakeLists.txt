gangway_library(keeper client)
