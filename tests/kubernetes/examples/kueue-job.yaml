# The least that Kueue's way needs: a queue that names no ClusterQueue, and a suspended Job labelled with it.
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: nightly}
spec: {}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: etl-batch-job
  labels: {kueue.x-k8s.io/queue-name: nightly}
spec:
  completions: 5
  parallelism: 5
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: example.invalid/none}
