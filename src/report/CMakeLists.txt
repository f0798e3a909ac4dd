gangway_library(report store)
