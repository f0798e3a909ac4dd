gangway_library(client os wire)
