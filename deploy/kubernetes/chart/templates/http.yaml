{{- if .Values.http.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-http
  namespace: {{ .Release.Namespace }}
  labels: {{ include "gangway.labels" . }}
spec:
  selector: {{ include "gangway.labels" . }}
  ports:
    - {name: https, port: 443, targetPort: {{ .Values.http.port }}}
{{- end }}
