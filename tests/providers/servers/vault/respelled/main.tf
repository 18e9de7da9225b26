resource "vault_mount" "trailing_slash" {
  path = "app/"
  type = "transit"
}

resource "vault_mount" "other_type" {
  path = "app-sql"
  type = "kv"
}

resource "vault_auth_backend" "default_path_of_another" {
  type = "userpass"
  path = "approle"
}

resource "vault_policy" "upper_case" {
  name   = "APP"
  policy = "path \"a\" { capabilities = [\"read\"] }"
}

resource "vault_identity_group" "upper_case" {
  name = "APP"
}

resource "vault_generic_secret" "other_type" {
  path      = "kv/app"
  data_json = jsonencode({ a = "b" })
}

resource "vault_approle_auth_backend_role" "trailing_slash" {
  backend   = "approle/"
  role_name = "app"
}
