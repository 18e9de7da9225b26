resource "postgresql_database" "this" {
  for_each = toset(["app", "other", "team"])
  name     = "${each.key}_data"
}
