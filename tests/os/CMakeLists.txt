gangway_test(os_test os)
