gangway_library(cli_import cli_native importer container)
