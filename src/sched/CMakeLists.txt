gangway_library(sched model)
