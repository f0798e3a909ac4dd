gangway_library(model base)
