gangway_library(cli_host cli_native agent kube)
