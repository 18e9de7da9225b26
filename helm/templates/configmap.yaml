{{- if and (include "policysvc.configMapName" .) (not .Values.config.existingConfigMap) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "policysvc.configMapName" . }}
  {{- include "policysvc.metadata" . | nindent 2 }}
data:
  policysvc.hcl: |2
    {{- .Values.config.hcl | trimPrefix "\ufeff" | replace "\r\n" "\n" | nindent 4 }}
    {{- range $name, $set := .Values.policySets }}
    policy_set {{ quote $name }} {
      path = {{ list "/etc/policysvc/policies" $name $set.path | compact | join "/" | quote }}
      {{- with $set.workspaces }}
      workspaces = {{ toJson . }}
      {{- end }}
    }
    {{- end }}
{{- end }}
