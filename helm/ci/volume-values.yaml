# Two replicas that read policies from a volume, and policysvc.hcl from a ConfigMap that is managed elsewhere.
replicaCount: 2
database:
  existingSecret: policysvc-database
publicUrl: https://policy.example.com
config:
  existingConfigMap: policysvc-config
policySets:
  security:
    volume:
      persistentVolumeClaim: {claimName: policies, readOnly: true}
privateCA:
  secret: company-ca
