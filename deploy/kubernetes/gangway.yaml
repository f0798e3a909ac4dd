# Made from the chart by deploy/kubernetes/render. The CRDs are in chart/crds.yaml.
apiVersion: v1
kind: Namespace
metadata:
  name: gangway
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gangway
  namespace: gangway
  labels: {app.kubernetes.io/name: gangway, app.kubernetes.io/instance: "gangway"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: gangway
  namespace: gangway
  labels: {app.kubernetes.io/name: gangway, app.kubernetes.io/instance: "gangway"}
data:
  gangway.yaml: |
    {}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: gangway
  namespace: gangway
  labels: {app.kubernetes.io/name: gangway, app.kubernetes.io/instance: "gangway"}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: "10Gi"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gangway
  labels: {app.kubernetes.io/name: gangway, app.kubernetes.io/instance: "gangway"}
rules:
  # What there is room for, and where.
  - {apiGroups: [""], resources: [nodes, namespaces, persistentvolumes, limitranges], verbs: [list, watch]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, watch, patch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  # Binding, steering and evicting pods, and saying why.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods/binding, pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # Gangs and queues.
  - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups/status], verbs: [patch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, queues], verbs: [list, watch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups/status, queues/status], verbs: [patch]}
  - apiGroups: [kueue.x-k8s.io]
    resources: [resourceflavors, clusterqueues, cohorts, localqueues, workloadpriorityclasses]
    verbs: [list, watch]
  - {apiGroups: [kueue.x-k8s.io], resources: [clusterqueues/status, localqueues/status], verbs: [patch]}
  # Worker clusters.
  - {apiGroups: [kueue.x-k8s.io], resources: [admissionchecks, multikueueconfigs, multikueueclusters], verbs: [list, watch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [admissionchecks/status, multikueueclusters/status], verbs: [patch]}
  # By name, since a Role needs a namespace, and yunikorn may not exist.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [yunikorn-configs], verbs: [list, watch]}
  # Suspending and admitting workloads, and mirroring the status of those on worker clusters.
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch, patch]}
  - {apiGroups: [batch], resources: [jobs/status], verbs: [patch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch, patch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets/status], verbs: [patch]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs, tfjobs, mpijobs], verbs: [list, watch, patch]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs/status, tfjobs/status, mpijobs/status], verbs: [patch]}
  - {apiGroups: [ray.io], resources: [rayclusters, rayjobs], verbs: [list, watch, patch]}
  - {apiGroups: [ray.io], resources: [rayclusters/status, rayjobs/status], verbs: [patch]}
  - {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [list, watch, patch]}
  - {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications/status], verbs: [patch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [list, watch, patch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs/status], verbs: [patch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainingruntimes, clustertrainingruntimes], verbs: [list, watch]}
  # Running Volcano Jobs.
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs/status], verbs: [patch]}
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [list, watch]}
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [delete]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [delete]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs/finalizers], verbs: [update]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [create]}
  - {apiGroups: [""], resources: [services, secrets], verbs: [get, create, delete]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, patch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, create, delete]}
---
# Whoever may edit a namespace may use the kinds that Gangway's CRDs add to it. Queues are for administrators.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gangway-edit
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [create, update, patch, delete]}
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gangway-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch]}
  - {apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io], resources: [podgroups], verbs: [get, list, watch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gangway
  labels: {app.kubernetes.io/name: gangway, app.kubernetes.io/instance: "gangway"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gangway}
subjects:
  - {kind: ServiceAccount, name: gangway, namespace: gangway}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gangway
  namespace: gangway
  labels: {app.kubernetes.io/name: gangway, app.kubernetes.io/instance: "gangway"}
spec:
  replicas: 1
  # With a store each, two would give the same room away twice.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: gangway, app.kubernetes.io/instance: "gangway"}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gangway, app.kubernetes.io/instance: "gangway"}
      annotations:
        # So that new settings start a new pod.
        gangway/config-checksum: "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
    spec:
      serviceAccountName: gangway
      # A Service called gangway would otherwise add variables whose names start with GANGWAY_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        # On OpenShift, take this line out.
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: gangway
          image: "gangway:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - kube
            - --config=/etc/gangway/gangway.yaml
            - --scheduler-names=gangway,volcano,yunikorn,scheduler-plugins-scheduler
            - --topology=topology.kubernetes.io/zone
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          resources:
            requests:
              cpu: 500m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          startupProbe:
            exec: {command: [scontrol, ping]}
            timeoutSeconds: 10
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            exec: {command: [scontrol, ping]}
            timeoutSeconds: 10
          livenessProbe:
            exec: {command: [scontrol, ping]}
            timeoutSeconds: 10
            periodSeconds: 30
            failureThreshold: 4
          volumeMounts:
            - {name: store, mountPath: /var/lib/gangway}
            - {name: config, mountPath: /etc/gangway, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: gangway}
        - name: config
          configMap: {name: gangway}
        - name: scratch
          emptyDir: {}
