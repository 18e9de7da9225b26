provider "vault" {
  address          = "https://vault.invalid:8200"
  namespace        = "admin"
  skip_child_token = true
}

provider "vault" {
  alias            = "dev"
  address          = "https://vault.invalid:8200"
  namespace        = "admin/dev"
  skip_child_token = true
}

resource "vault_namespace" "dev" {
  path = "dev"
}

resource "vault_mount" "secrets" {
  provider = vault.dev
  path     = "secret"
  type     = "kv"
}

resource "vault_mount" "settings" {
  namespace = "dev"
  path      = "secret/"
  type      = "kv"
}
