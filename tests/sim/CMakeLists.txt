gangway_test(sim_test sim)
