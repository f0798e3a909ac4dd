gangway_library(wire model)
