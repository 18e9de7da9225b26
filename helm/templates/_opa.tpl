{{- define "policysvc.opaUrl" -}}
http://127.0.0.1:8181
{{- end }}

{{/* The kubelet cannot reach loopback, and the image has no shell, so OPA itself makes the request. */}}
{{- define "policysvc.opaProbe" -}}
exec:
  command:
    - /opa
    - eval
    - --fail
    - 'http.send({"method": "GET", "url": "{{ include "policysvc.opaUrl" . }}/health"}).status_code = 200'
timeoutSeconds: 10
{{- end }}

{{/* It starts empty. The service sends it the policies, and does so again after a restart. */}}
{{- define "policysvc.opaContainer" -}}
name: opa
restartPolicy: Always
{{ include "policysvc.image" (list .Values.opa.image "") }}
command: [/opa]
args:
  - run
  - --server
  - --addr={{ include "policysvc.opaUrl" . | trimPrefix "http://" }}
  - --skip-version-check
  - --log-level=error
  # The service limits plans itself, and OPA's default would refuse some that it accepts.
  - --set=server.decoding.max_length=4294967296
{{- with .Values.opa.extraEnv }}
env:
  {{- toYaml . | nindent 2 }}
{{- end }}
startupProbe:
  {{- include "policysvc.opaProbe" . | nindent 2 }}
  periodSeconds: 1
  failureThreshold: 60
livenessProbe:
  {{- include "policysvc.opaProbe" . | nindent 2 }}
  periodSeconds: 20
resources:
  {{- toYaml .Values.opa.resources | nindent 2 }}
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
{{- end }}
