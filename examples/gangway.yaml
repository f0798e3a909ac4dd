# Four nodes in two partitions: gangway up --nodes 4 --config examples/gangway.yaml
# docs/configuration.md lists every key.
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

nodes:
  - names: n[1-2]
    labels: [infiniband]
