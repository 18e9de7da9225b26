resource "vault_mount" "shared" {
  for_each = toset(["kv-v2", "kv", "pki", "ssh", "transit", "database"])
  path     = each.key
  type     = each.key
}

resource "vault_mount" "pki" {
  for_each = toset(["app", "other"])
  path     = "${each.key}-pki"
  type     = "pki"
}

resource "vault_mount" "ssh" {
  for_each = toset(["app", "other"])
  path     = "${each.key}-ssh"
  type     = "ssh"
}

resource "vault_auth_backend" "shared" {
  for_each = toset(["approle", "kubernetes", "jwt", "ldap"])
  type     = each.key
}

resource "vault_auth_backend" "machines" {
  type = "approle"
  path = "machines"
}
