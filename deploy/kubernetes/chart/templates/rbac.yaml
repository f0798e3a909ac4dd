apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}
  labels: {{ include "gangway.labels" . }}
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
  {{- range $group, $resources := include "gangway.workloads" . | fromYaml }}
  - {apiGroups: [{{ $group }}], resources: [{{ join ", " $resources }}], verbs: [list, watch, patch]}
  - {apiGroups: [{{ $group }}], resources: [{{ join "/status, " $resources }}/status], verbs: [patch]}
  {{- end }}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainingruntimes, clustertrainingruntimes], verbs: [list, watch]}
  # Running Volcano Jobs.
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs/status], verbs: [patch]}
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [list, watch]}
  {{- if .Values.rbac.volcanoJobs }}
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [delete]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [delete]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs/finalizers], verbs: [update]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [create]}
  - {apiGroups: [""], resources: [services, secrets], verbs: [get, create, delete]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, patch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, create, delete]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}
  labels: {{ include "gangway.labels" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
{{- with .Values.multikueue.secrets }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $.Release.Name }}-kubeconfigs
  namespace: {{ $.Values.multikueue.namespace }}
  labels: {{ include "gangway.labels" $ }}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: {{ toJson . }}, verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $.Release.Name }}-kubeconfigs
  namespace: {{ $.Values.multikueue.namespace }}
  labels: {{ include "gangway.labels" $ }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $.Release.Name }}-kubeconfigs}
subjects:
  - {kind: ServiceAccount, name: {{ $.Release.Name }}, namespace: {{ $.Release.Namespace }}}
{{- end }}
---
# Whoever may edit a namespace may use the kinds that Gangway's CRDs add to it. Queues are for administrators.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-edit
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
  name: {{ .Release.Name }}-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch]}
  - {apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io], resources: [podgroups], verbs: [get, list, watch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [get, list, watch]}
