gangway_test(cluster_test cluster)
