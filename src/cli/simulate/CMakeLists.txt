gangway_library(cli_simulate cli_common sim config client)
