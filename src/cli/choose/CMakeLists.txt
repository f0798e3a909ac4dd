gangway_library(cli_choose choose cli_native)
