gangway_library(cluster sched)
