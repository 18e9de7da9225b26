{{- define "policysvc.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "policysvc.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "policysvc.labels" -}}
{{ include "policysvc.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* What every object has besides its name. */}}
{{- define "policysvc.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "policysvc.labels" . | nindent 2 }}
{{- end }}

{{/* Takes a list: an image's values, and its default tag. */}}
{{- define "policysvc.image" -}}
{{- $image := first . -}}
image: {{ printf "%s:%s%s" $image.repository ($image.tag | default (last .)) (empty $image.digest | ternary "" (print "@" $image.digest)) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}

{{- define "policysvc.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (ternary (include "policysvc.fullname" .) "default" .Values.serviceAccount.create) -}}
{{- end }}

{{- define "policysvc.publicUrl" -}}
{{- .Values.publicUrl | default (ternary (print "https://" .Values.ingress.host) "" .Values.ingress.enabled) | trimSuffix "/" -}}
{{- end }}

{{/* The ConfigMap that holds policysvc.hcl, or nothing if there is no configuration. */}}
{{- define "policysvc.configMapName" -}}
{{- if .Values.config.existingConfigMap -}}
{{ .Values.config.existingConfigMap }}
{{- else if or .Values.config.hcl .Values.policySets -}}
{{ include "policysvc.fullname" . }}-hcl
{{- end -}}
{{- end }}

{{- define "policysvc.claimName" -}}
{{ include "policysvc.fullname" . }}-data
{{- end }}
