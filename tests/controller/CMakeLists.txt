gangway_test(controller_test controller client)
