# Two teams under one cap, beside a queue for administrators. An ACL that starts with a space names a group.
apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs, namespace: yunikorn}
data:
  admissionController.accessControl.externalGroups: "admin,^group-$"
  queues.yaml: |
    partitions:
      - name: default
        queues:
          - name: root
            queues:
              - name: tenants
                resources: {max: {vcore: 8, memory: 4G}, guaranteed: {vcore: 2, memory: 2G}}
                queues:
                  - name: group-a
                    resources: {max: {vcore: 4, memory: 2G}, guaranteed: {vcore: 1, memory: 1G}}
                    adminacl: " group-a"
                  - name: group-b
                    resources: {max: {vcore: 4, memory: 2G}, guaranteed: {vcore: 1, memory: 1G}}
                    adminacl: " group-b"
              - name: system
                resources: {max: {vcore: 6, memory: 6G}, guaranteed: {vcore: 2, memory: 2G}}
                adminacl: " admin"
