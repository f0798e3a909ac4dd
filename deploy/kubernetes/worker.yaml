# Apply this to each worker cluster, and put the token of the Secret into the kubeconfig that Gangway gets for it.
apiVersion: v1
kind: Namespace
metadata: {name: gangway}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: gangway-worker, namespace: gangway}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: gangway-worker
  namespace: gangway
  annotations: {kubernetes.io/service-account.name: gangway-worker}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gangway-worker}
rules:
  # What there is room for, and where.
  - {apiGroups: [""], resources: [nodes, namespaces, persistentvolumes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [podtemplates], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  # Binding, steering and evicting the copies' pods.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods/binding, pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # The copies.
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, delete]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch, create, delete]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs, tfjobs, mpijobs], verbs: [list, watch, create, delete]}
  - {apiGroups: [ray.io], resources: [rayclusters, rayjobs], verbs: [list, watch, create, delete]}
  - {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [list, watch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [list, watch, create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gangway-worker}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gangway-worker}
subjects:
  - {kind: ServiceAccount, name: gangway-worker, namespace: gangway}
---
# For sbatch and srun. A RoleBinding in the batch namespace gives it there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gangway-worker-batch}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], verbs: [create, delete]}
