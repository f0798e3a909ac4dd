gangway_library(cluster sched)
gangway_compile_whole(cluster)
