gangway_library(sched model)
gangway_compile_whole(sched)
