resource "vault_mount" "upper_case" {
  path = "APP"
  type = "kv"
}

resource "vault_mount" "beside_an_auth_method" {
  path = "approle"
  type = "kv"
}

resource "vault_approle_auth_backend_role" "this" {
  backend   = "machines"
  role_name = "app"
}

resource "vault_pki_secret_backend_role" "this" {
  backend = "app-pki"
  name    = "app"
}
