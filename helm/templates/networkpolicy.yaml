{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "policysvc.fullname" . }}
  {{- include "policysvc.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "policysvc.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: http
      {{- with .Values.networkPolicy.from }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- with .Values.networkPolicy.egress }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    {{- $ports := empty .Values.database.existingSecret | ternary (list "443") (list "443" "5432") }}
    {{- $origins := concat (.Values.tfeOrigins | default list) (.Values.registryOrigins | default list) (.Values.gitOrigins | default list) }}
    {{- range list .Values.tfeUrl (.Values.oidc).issuer .Values.proxy.url | concat $origins | compact }}
    {{- $given := regexFind "^[a-z]+://[^/]+" . | regexFind ":[0-9]+$" | trimPrefix ":" }}
    {{- $ports = append $ports ($given | default (hasPrefix "https:" . | ternary "443" (hasPrefix "ssh:" . | ternary "22" "80"))) }}
    {{- end }}
    - ports:
        {{- range uniq $ports }}
        - port: {{ . }}
        {{- end }}
    {{- end }}
{{- end }}
