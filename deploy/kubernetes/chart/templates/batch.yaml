{{- if .Values.batch.enabled }}
{{- $namespace := include "gangway.batchNamespace" . }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
  labels: {{ include "gangway.labels" . }}
  # It has the claims of the users' files.
  annotations: {helm.sh/resource-policy: keep}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-controller
  namespace: {{ .Release.Namespace }}
  labels: {{ include "gangway.labels" . }}
spec:
  selector: {{ include "gangway.labels" . }}
  ports:
    - {port: 7420}
---
# So that the names in a job's node list can be looked up.
apiVersion: v1
kind: Service
metadata:
  name: nodes
  namespace: {{ $namespace }}
  labels: {{ include "gangway.labels" . }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: gangway-job}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}
  namespace: {{ $namespace }}
  labels: {{ include "gangway.labels" . }}
rules:
  - {apiGroups: [""], resources: [podtemplates], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], verbs: [create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}
  namespace: {{ $namespace }}
  labels: {{ include "gangway.labels" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
{{- range $name, $given := .Values.batch.partitions }}
{{- $container := dict "name" "job" "image" $.Values.image "imagePullPolicy" $.Values.imagePullPolicy
      "securityContext" (dict "allowPrivilegeEscalation" false "capabilities" (dict "drop" (list "ALL"))) }}
{{- $spec := dict "subdomain" "nodes" "automountServiceAccountToken" false "enableServiceLinks" false
      "imagePullSecrets" $.Values.imagePullSecrets
      "dnsConfig" (dict "searches" (list (printf "nodes.%s.svc.%s" $namespace $.Values.batch.clusterDomain)))
      "securityContext" (dict "seccompProfile" (dict "type" "RuntimeDefault"))
      "containers" (prepend ($given.containers | default list) (mergeOverwrite $container ($given.container | default dict))) }}
---
apiVersion: v1
kind: PodTemplate
metadata:
  name: {{ quote $name }}
  namespace: {{ $namespace }}
  labels: {{ include "gangway.labels" $ }}
template:
  metadata:
    labels: {app.kubernetes.io/name: gangway-job}
  spec:
    {{- toYaml (mergeOverwrite $spec (omit $given "container" "containers")) | nindent 4 }}
{{- end }}
{{- end }}
