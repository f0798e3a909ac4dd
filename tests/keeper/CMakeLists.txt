gangway_test(keeper_test keeper)
