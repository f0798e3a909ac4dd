gangway_library(directory net)
