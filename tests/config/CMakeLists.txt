gangway_test(config_test config)
target_compile_definitions(config_test PRIVATE CONFIGURATION_PAGE="${PROJECT_SOURCE_DIR}/docs/configuration.md")
