gangway_library(cli_common client)
