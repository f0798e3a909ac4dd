gangway_library(keeper os wire)
