# Build the image from the repository's Dockerfile and push it to your registry.
image:
  repository: policysvc
  tag: ""  # default: the chart's appVersion
  digest: ""  # sha256:..., which beats the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []
fullnameOverride: ""

# More than one needs database.existingSecret.
replicaCount: 1

# A Secret that you create. It must have the keys hmac-key, api-token and ledger-secret,
# and may have hmac-key-previous, ledger-secret-previous, tfe-token and oidc-client-secret.
existingSecret: policysvc

# Base of the report links that Terraform shows. Default: the Ingress's host.
publicUrl: ""
# The origins that the service may call, such as https://tfe.example.com. Default: HCP Terraform's.
tfeOrigins: []
# The TFE that the Secret's tfe-token belongs to, such as https://tfe.example.com. Set it whenever there is a token.
tfeUrl: ""
# Minutes between syncs of the ledger with TFE, which need tfe-token. 0: never.
syncMinutes: 360
# Days for which plans are kept, without their secrets, for `policysvc replay`. 0: none is.
keepPlansDays: 0
# Module registries besides TFE's own, with the origins that hold their archives. Empty: none is called.
registryOrigins: []
# Git servers, owners or repositories that modules may be fetched from, such as ssh://github.com/acme. Empty: none.
gitOrigins: []
# Processes that judge plans, in each pod.
judges: 2
# How long a stopping pod may spend on the runs that it has begun.
drainSeconds: 25

# Sign-in for people by OpenID Connect. It needs oidc-client-secret in the Secret, and publicUrl or an Ingress.
oidc:
  issuer: ""
  clientId: ""
  scopes: []  # default: openid, profile and email
  groupsClaim: ""  # default: groups
  # Each entry gives a group a role (viewer, approver or admin), and may limit it to organizations, workspaces,
  # projects and tags.
  #   - {group: platform, role: admin}
  #   - {group: payments, role: approver, organizations: [acme], workspaces: ["pay-*"]}
  roles: []
# Report links then work only for those who are signed in and may read the workspace.
requireSignIn: false

database:
  # A Secret with a postgresql:// URL. Empty: SQLite on the volume below.
  existingSecret: ""
  key: url
# SQLite's volume. It is kept when the release is uninstalled.
persistence:
  existingClaim: ""
  storageClass: null  # null: the cluster's default
  size: 5Gi

config:
  # The text of policysvc.hcl. The chart adds a policy_set block for each of policySets.
  hcl: ""
  # Or a ConfigMap of your own with the key policysvc.hcl, which must then declare the sets itself.
  existingConfigMap: ""

# Your policies, by name. Each is mounted at /etc/policysvc/policies/<name>.
#   platform:
#     configMap: platform-policies
#     workspaces: ["prod-*"]
#   security:
#     volume: {persistentVolumeClaim: {claimName: policies}}
#     path: sets/security
policySets: {}

# Asks the providers whether what a run creates exists already. /opt/preflight must hold preflight.tf, what `init` made
# of it, and bin/terraform or bin/tofu. Raise resources.limits.memory too.
preflight:
  enabled: false
  # A volume to mount there, such as {persistentVolumeClaim: {claimName: preflight}}. Empty: your image has the folder.
  volume: {}
  # A ConfigMap whose key preflight.tf takes the place of the folder's own. It is read when a pod starts.
  configMap: ""

# PEM certificates to trust besides the public roots, from one ConfigMap or Secret.
privateCA:
  configMap: ""
  secret: ""
  key: ca.crt

# For calls to Terraform and registries. If the URL holds a password, set HTTPS_PROXY from a Secret in extraEnv instead.
proxy:
  url: ""
  noProxy: []

resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 2Gi}
# Room for the service's working files, such as its metrics. Plans and source stay in memory.
tmpSizeLimit: 2Gi

opa:
  image:
    repository: openpolicyagent/opa
    tag: 1.17.0-static
    digest: ""
    pullPolicy: IfNotPresent
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  extraEnv: []

service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  # The Secret with the host's certificate. Leave it empty if TLS ends in front of the controller.
  tlsSecret: ""
  annotations: {}

networkPolicy:
  enabled: false
  # The peers that may call the service. Empty: anyone.
  from: []
  # Egress rules besides DNS. Empty: any host, on port 443 and the ports of tfeUrl, tfeOrigins, registryOrigins,
  # gitOrigins, oidc.issuer, the proxy and PostgreSQL (5432).
  egress: []

podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

# Needs database.existingSecret.
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 6
  targetCPUUtilizationPercentage: 75

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

serviceAccount:
  create: true
  name: ""
  # Workload identity is set here and in podLabels.
  annotations: {}
  labels: {}

# On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
# For both containers.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# Any other setting, such as POLICYSVC_REPORT_DAYS.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Default: replicas prefer different nodes.
topologySpreadConstraints: []
