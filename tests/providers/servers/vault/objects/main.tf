variable "name" {}

resource "vault_mount" "this" {
  path = var.name
  type = "kv"
}

resource "vault_auth_backend" "this" {
  path = var.name
  type = "userpass"
}

resource "vault_database_secrets_mount" "this" {
  path = "${var.name}-sql"
}

# vault_audit is left out: while a device is being enabled, Vault may fail other requests that it has carried out.

resource "vault_policy" "this" {
  name   = var.name
  policy = "path \"a\" { capabilities = [\"read\"] }"
}

resource "vault_quota_rate_limit" "this" {
  name = var.name
  path = "${var.name}-pki/"
  rate = 1000
}

resource "vault_identity_entity" "this" {
  name = var.name
}

resource "vault_identity_group" "this" {
  name = var.name
}

resource "vault_identity_oidc_key" "this" {
  name = var.name
}

resource "vault_identity_oidc_scope" "this" {
  name = var.name
}

resource "vault_identity_oidc_assignment" "this" {
  name = var.name
}

resource "vault_kv_secret_v2" "this" {
  mount     = "kv-v2"
  name      = var.name
  data_json = jsonencode({ a = "b" })
}

resource "vault_kv_secret" "this" {
  path      = "kv/${var.name}"
  data_json = jsonencode({ a = "b" })
}

resource "vault_approle_auth_backend_role" "this" {
  role_name = var.name
}

resource "vault_token_auth_backend_role" "this" {
  role_name = var.name
}

resource "vault_kubernetes_auth_backend_role" "this" {
  role_name                        = var.name
  bound_service_account_names      = ["a"]
  bound_service_account_namespaces = ["a"]
}

resource "vault_jwt_auth_backend_role" "this" {
  role_name       = var.name
  role_type       = "jwt"
  user_claim      = "sub"
  bound_audiences = ["a"]
}

resource "vault_ldap_auth_backend_group" "this" {
  groupname = var.name
}

resource "vault_ldap_auth_backend_user" "this" {
  username = var.name
}

resource "vault_pki_secret_backend_role" "this" {
  backend = "pki"
  name    = var.name
}

resource "vault_transit_secret_backend_key" "this" {
  backend = "transit"
  name    = var.name
}

resource "vault_ssh_secret_backend_role" "this" {
  backend      = "ssh"
  name         = var.name
  key_type     = "otp"
  default_user = "a"
}

resource "vault_database_secret_backend_role" "this" {
  backend             = "database"
  name                = var.name
  db_name             = "a"
  creation_statements = ["a"]
}

resource "vault_ssh_secret_backend_ca" "this" {
  backend              = "${var.name}-ssh"
  generate_signing_key = true
  key_type             = "ed25519"
}

resource "vault_pki_secret_backend_key" "this" {
  backend  = "pki"
  type     = "internal"
  key_type = "ec"
  key_bits = 256
  key_name = var.name
}
