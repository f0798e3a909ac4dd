# Four nodes in three partitions: gangway up --nodes 4 --config examples/gangway.yaml
# docs/configuration.md and docs/accounts.md list every key.
cluster_name: lab

partitions:
  - name: batch
    default: true
    default_time: 1h
    max_time: 12:00:00
  - name: long
    nodes: n[3-4]
    max_time: 7d
    max_nodes: 1
  - name: debug
    max_time: 15m
    each_user: {running_jobs: 1}
    keep_free_nodes: 1

nodes:
  - names: n[1-2]
    labels: [infiniband]

# Whoever is in neither account submits to the root.
accounts:
  - name: physics
    weight: 3
    members: ["@physics"]
    guarantee: {cpus: 50%}
  - name: teaching
    members: ["@students"]
    each_user: {running_jobs: 4, longest_job: 2h}
    budget: 2000
    budget_period: month

priority_classes:
  - name: urgent
    priority: 1
    users: ["@staff"]
    billing_factor: 2

pools:
  - {name: matlab, count: 4}
