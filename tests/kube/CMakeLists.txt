gangway_test(kube_test kube)
