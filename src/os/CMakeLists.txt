gangway_library(os base)
