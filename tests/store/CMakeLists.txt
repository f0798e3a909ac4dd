gangway_test(store_test store)
target_compile_definitions(store_test PRIVATE POSTGRES_SERVER="${CMAKE_CURRENT_SOURCE_DIR}/postgres-server")
