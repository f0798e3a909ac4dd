gangway_library(importer cli_common config dialect_pbs sim store)
