gangway_test(choose_test choose)
