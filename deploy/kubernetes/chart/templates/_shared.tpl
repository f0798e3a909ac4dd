{{- define "gangway.labels" -}}
{app.kubernetes.io/name: gangway, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
{{- end }}

{{- define "gangway.metadata" -}}
name: {{ .Release.Name }}
namespace: {{ .Release.Namespace }}
labels: {{ include "gangway.labels" . }}
{{- end }}

{{- define "gangway.batchNamespace" -}}
{{ .Values.batch.namespace | default (printf "%s-batch" .Release.Namespace) }}
{{- end }}

{{- define "gangway.probe" -}}
{{- if .Values.webhook.enabled -}}
httpGet: {scheme: HTTPS, port: webhook, path: /healthz}
{{- else if .Values.store.postgresSecret -}}
exec: {command: [sh, -c, 'test -e "$GANGWAY_DIR/run/standby.pid" || scontrol ping']}
{{- else -}}
exec: {command: [scontrol, ping]}
{{- end }}
timeoutSeconds: 10
{{- end }}

{{/* The kinds in src/kube/workloads/table.cpp. */}}
{{- define "gangway.workloads" -}}
batch: [jobs]
jobset.x-k8s.io: [jobsets]
kubeflow.org: [pytorchjobs, tfjobs, mpijobs]
ray.io: [rayclusters, rayjobs]
sparkoperator.k8s.io: [sparkapplications]
trainer.kubeflow.org: [trainjobs]
{{- end }}
