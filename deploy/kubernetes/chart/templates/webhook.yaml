{{- if .Values.webhook.enabled }}
{{- $name := printf "%s-webhook" .Release.Name }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $maker := .Values.webhook.certificates }}
{{- $authority := "" }}
{{- if eq $maker "helm" }}
{{- $files := (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- if not $files }}
{{- $issuer := genCA "gangway-webhook" 3650 }}
{{- $pair := genSignedCert $host nil (list $host) 3650 $issuer }}
{{- $files = dict "ca.crt" (b64enc $issuer.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
{{- end }}
{{- $authority = get $files "ca.crt" }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{ include "gangway.labels" . }}
type: kubernetes.io/tls
data:
  {{- toYaml $files | nindent 2 }}
{{- else if eq $maker "cert-manager" }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
spec:
  secretName: {{ $name }}
  commonName: gangway-webhook
  dnsNames: [{{ $host }}]
  issuerRef: {name: {{ .Release.Name }}}
  # The API server trusts a renewed certificate before the kubelet has brought it, so the key stays.
  privateKey: {rotationPolicy: Never}
  isCA: true
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{ include "gangway.labels" . }}
  {{- if eq $maker "openshift" }}
  annotations: {service.beta.openshift.io/serving-cert-secret-name: {{ $name }}}
  {{- end }}
spec:
  selector: {{ include "gangway.labels" . }}
  ports:
    - {port: 443, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}
  labels: {{ include "gangway.labels" . }}
  {{- if eq $maker "cert-manager" }}
  annotations: {cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ .Release.Name }}}
  {{- else if eq $maker "openshift" }}
  annotations: {service.beta.openshift.io/inject-cabundle: "true"}
  {{- end }}
webhooks:
  {{- range $hook := list "workloads" "pods" "route" }}
  - name: {{ $hook }}.gangway.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ $.Values.webhook.failurePolicy }}
    # A later webhook may add the queue's label, or a scheduler's name.
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: {namespace: {{ $.Release.Namespace }}, name: {{ $name }}, path: /{{ eq $hook "route" | ternary "route" "admit" }}}
      {{- with $authority }}
      caBundle: {{ . }}
      {{- end }}
    namespaceSelector:
      {{- with $.Values.namespaces }}
      matchLabels:
        {{- range $key, $value := . }}
        {{ quote $key }}: {{ quote $value }}
        {{- end }}
      {{- end }}
      matchExpressions:
        - key: gangway/admission
          operator: In
          values: {{ get (dict "workloads" "[enabled, route]" "pods" "[enabled]" "route" "[route]") $hook }}
        # Gangway's own pod must be able to start while Gangway is down.
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ quote $.Release.Namespace }}]}
    {{- if eq $hook "workloads" }}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/queue-name, operator: Exists}
    rules:
      {{- range $group, $resources := include "gangway.workloads" $ | fromYaml }}
      - {operations: [CREATE], apiGroups: [{{ $group }}], apiVersions: ["*"], resources: [{{ join ", " $resources }}]}
      {{- end }}
      - {operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets]}
    {{- else }}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    # Pods that it would leave alone do not depend on it.
    matchConditions:
      - name: is-new-or-names-another-user
        expression: >-
          request.operation == 'CREATE' ||
          object.metadata.?annotations[?'yunikorn.apache.org/user.info'] !=
          oldObject.metadata.?annotations[?'yunikorn.apache.org/user.info']
      {{- if eq $hook "pods" }}
      - name: has-a-queue
        expression: >-
          object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue() ||
          object.spec.schedulerName == 'yunikorn'
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
