# A gang of four with no queue, no requests and no policies.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: tf-training}
spec:
  schedulerName: volcano
  minAvailable: 4
  tasks:
    - name: worker
      replicas: 4
      template:
        spec:
          restartPolicy: Never
          containers:
            - {name: main, image: example.invalid/none}
