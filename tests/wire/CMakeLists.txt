gangway_test(wire_test wire)
