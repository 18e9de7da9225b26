{{- include "policysvc.refusals" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "policysvc.fullname" . }}
  {{- include "policysvc.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  strategy:
    {{- if .Values.database.existingSecret }}
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
    {{- else }}
    # Two pods must never have the SQLite file at once.
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "policysvc.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "policysvc.labels" . | fromYaml | merge (deepCopy .Values.podLabels) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "policysvc.serviceAccountName" . | quote }}
      automountServiceAccountToken: false
      # A Service named policysvc would otherwise add POLICYSVC_* variables.
      enableServiceLinks: false
      # The pause before stopping, the drain, and time for both containers to exit.
      terminationGracePeriodSeconds: {{ add 5 .Values.drainSeconds 10 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      initContainers:
        - {{ include "policysvc.opaContainer" . | indent 10 | trim }}
      containers:
        - name: policysvc
          {{- include "policysvc.image" (list .Values.image .Chart.AppVersion) | nindent 10 }}
          command: [policysvc]
          args: [serve, --host, 0.0.0.0, --port, "8080"]
          env:
            {{- include "policysvc.env" . | nindent 12 }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          # The service waits for the database and migrates it before it listens.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Requests still arrive until every proxy has heard that the pod is going.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            {{- include "policysvc.volumeMounts" . | nindent 12 }}
      volumes:
        {{- include "policysvc.volumes" . | nindent 8 }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "policysvc.selectorLabels" . | nindent 14 }}
        {{- end }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with $value }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
