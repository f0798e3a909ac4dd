gangway_test(base_test base)
