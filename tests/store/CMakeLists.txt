gangway_test(store_test store)
