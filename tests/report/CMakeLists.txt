gangway_test(report_test report)
target_compile_definitions(report_test PRIVATE POSTGRES_SERVER="${PROJECT_SOURCE_DIR}/tests/store/postgres-server")
