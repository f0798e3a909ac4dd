{{- $postgres := .Values.store.postgresSecret }}
{{- $certificate := and .Values.http.enabled .Values.http.certificateSecret }}
{{- if and (gt (int .Values.replicas) 1) (not $postgres) }}
{{- fail "several replicas need one store in PostgreSQL; set store.postgresSecret, or replicas to 1" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
data:
  gangway.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
{{- if not (or $postgres .Values.store.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.store.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.store.size }}}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  {{- if not $postgres }}
  # With a store each, two would give the same room away twice.
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels: {{ include "gangway.labels" . }}
  template:
    metadata:
      labels: {{ include "gangway.labels" . }}
      annotations:
        # So that new settings start a new pod.
        gangway/config-checksum: {{ toYaml .Values.config | sha256sum | quote }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      # A Service called gangway would otherwise add variables whose names start with GANGWAY_.
      enableServiceLinks: false
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        {{- if and .Values.store.fsGroup (not (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
        # On OpenShift, take this line out.
        fsGroup: {{ int .Values.store.fsGroup }}
        {{- end }}
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: gangway
          image: {{ quote .Values.image }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args:
            - kube
            - --config=/etc/gangway/gangway.yaml
            - --scheduler-names={{ join "," .Values.schedulerNames }}
            - --topology={{ join "," .Values.topology }}
            {{- $pairs := list }}
            {{- range $key, $value := .Values.namespaces }}
            {{- $pairs = append $pairs (printf "%s=%v" $key $value) }}
            {{- end }}
            {{- with $pairs }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- if .Values.multikueue.secrets }}
            - --multikueue-namespace={{ .Values.multikueue.namespace }}
            {{- end }}
            {{- if .Values.batch.enabled }}
            - --batch-namespace={{ include "gangway.batchNamespace" . }}
            - --address={{ .Release.Name }}-controller.{{ .Release.Namespace }}.svc
            {{- end }}
            {{- if .Values.http.enabled }}
            - --http=[{{ .Values.http.address }}]:{{ .Values.http.port }}
            {{- end }}
            {{- if $certificate }}
            - --http-certificates=/etc/gangway-http
            {{- end }}
            {{- if .Values.webhook.enabled }}
            - --webhook=[$(POD_IP)]:{{ .Values.webhook.port }}
            - --webhook-certificates=/etc/gangway-webhook
          ports:
            - {name: webhook, containerPort: {{ .Values.webhook.port }}}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            {{- with $postgres }}
            - name: GANGWAY_STORE
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}
            {{- end }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          startupProbe:
            {{- include "gangway.probe" . | nindent 12 }}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            {{- include "gangway.probe" . | nindent 12 }}
          livenessProbe:
            {{- include "gangway.probe" . | nindent 12 }}
            periodSeconds: 30
            failureThreshold: 4
          volumeMounts:
            - {name: store, mountPath: /var/lib/gangway}
            - {name: config, mountPath: /etc/gangway, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            {{- if $certificate }}
            - {name: http, mountPath: /etc/gangway-http, readOnly: true}
            {{- end }}
            {{- if .Values.webhook.enabled }}
            - {name: webhook, mountPath: /etc/gangway-webhook, readOnly: true}
            {{- end }}
      volumes:
        - name: store
          {{- if $postgres }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim: {claimName: {{ .Values.store.existingClaim | default .Release.Name }}}
          {{- end }}
        - name: config
          configMap: {name: {{ .Release.Name }}}
        - name: scratch
          emptyDir: {}
        {{- with $certificate }}
        - name: http
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- if .Values.webhook.enabled }}
        - name: webhook
          secret: {secretName: {{ .Release.Name }}-webhook}
        {{- end }}
