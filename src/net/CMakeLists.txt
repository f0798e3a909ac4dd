gangway_library(net os wire OpenSSL::SSL Boost::headers Threads::Threads)
