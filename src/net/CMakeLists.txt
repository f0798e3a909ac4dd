gangway_library(net os wire Boost::headers Threads::Threads)
