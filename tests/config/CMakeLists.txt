gangway_test(config_test config)
target_compile_definitions(config_test PRIVATE REPOSITORY="${PROJECT_SOURCE_DIR}")
