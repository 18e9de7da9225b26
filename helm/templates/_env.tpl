{{- define "policysvc.env" -}}
- name: POLICYSVC_OPA_URL
  value: {{ include "policysvc.opaUrl" . }}
- name: POLICYSVC_DATABASE_URL
  {{- if .Values.database.existingSecret }}
  valueFrom:
    secretKeyRef:
      name: {{ .Values.database.existingSecret | quote }}
      key: {{ .Values.database.key | quote }}
  {{- else }}
  value: sqlite:////var/lib/policysvc/policysvc.db
  {{- end }}
{{- $required := dict "HMAC_KEY" "hmac-key" "API_TOKEN" "api-token" "SECRET" "ledger-secret" }}
{{- $optional := dict "HMAC_KEY_PREVIOUS" "hmac-key-previous" "SECRET_PREVIOUS" "ledger-secret-previous" "TFE_TOKEN" "tfe-token" }}
{{- range $setting, $key := merge dict $required $optional }}
- name: POLICYSVC_{{ $setting }}
  valueFrom:
    secretKeyRef:
      name: {{ $.Values.existingSecret | quote }}
      key: {{ $key }}
      optional: {{ hasKey $optional $setting }}
{{- end }}
- name: POLICYSVC_JUDGES
  value: {{ .Values.judges | quote }}
- name: POLICYSVC_DRAIN_SECONDS
  value: {{ .Values.drainSeconds | quote }}
{{- with include "policysvc.publicUrl" . }}
- name: POLICYSVC_PUBLIC_URL
  value: {{ quote . }}
{{- end }}
{{- with .Values.tfeOrigins }}
- name: POLICYSVC_TFE_ORIGINS
  value: {{ join "," . | quote }}
{{- end }}
{{- with .Values.tfeUrl }}
- name: POLICYSVC_TFE_URL
  value: {{ quote . }}
{{- end }}
{{- /* An upgrade with --reuse-values may lack the key, and that must not mean never. */}}
{{- if hasKey .Values "syncMinutes" }}
- name: POLICYSVC_SYNC_MINUTES
  value: {{ int .Values.syncMinutes | quote }}
{{- end }}
{{- with .Values.keepPlansDays }}
- name: POLICYSVC_KEEP_PLANS_DAYS
  value: {{ int . | quote }}
{{- end }}
{{- with .Values.gitOrigins }}
- name: POLICYSVC_GIT_ORIGINS
  value: {{ join "," . | quote }}
{{- end }}
{{- with .Values.registryOrigins }}
- name: POLICYSVC_REGISTRY_ORIGINS
  value: {{ join "," . | quote }}
{{- end }}
{{- if (.Values.oidc).issuer }}
{{ include "policysvc.oidcEnv" . }}
{{- end }}
{{- if .Values.requireSignIn }}
- name: POLICYSVC_REQUIRE_SIGN_IN
  value: "true"
{{- end }}
{{- if include "policysvc.configMapName" . }}
- name: POLICYSVC_CONFIG
  value: /etc/policysvc/config/policysvc.hcl
{{- end }}
{{- if (.Values.preflight).enabled }}
- name: POLICYSVC_PREFLIGHT_CONFIG
  value: /opt/preflight/preflight.tf
{{- end }}
{{- if or .Values.privateCA.configMap .Values.privateCA.secret }}
- name: POLICYSVC_CA_BUNDLE
  value: /etc/policysvc/ca/ca.crt
{{- end }}
{{- with .Values.proxy.url }}
- name: HTTPS_PROXY
  value: {{ quote . }}
- name: HTTP_PROXY
  value: {{ quote . }}
{{- end }}
{{- with .Values.proxy.noProxy }}
- name: NO_PROXY
  value: {{ join "," . | quote }}
{{- end }}
{{- end }}
