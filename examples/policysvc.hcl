# Block new faults, and only warn of those that are already applied.
rule "name_reused_across_regions" {
  only_new = true
}

rule "provider_credentials" {
  enforcement_level = "hard-mandatory"
  workspaces        = ["prod-*"]
}

policy_set "platform" {
  path       = "./policies"
  workspaces = ["prod-*"]
}
