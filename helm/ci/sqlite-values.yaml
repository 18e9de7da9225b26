# One replica on SQLite, for HCP Terraform.
ingress:
  enabled: true
  host: policy.example.com
  tlsSecret: policy-example-com
config:
  hcl: |
    rule "name_reused_across_regions" {
      enforcement_level = "advisory"
    }
