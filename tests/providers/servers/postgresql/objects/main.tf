variable "name" {}

resource "postgresql_database" "this" {
  name = var.name
}

resource "postgresql_role" "this" {
  name = var.name
}

resource "postgresql_schema" "this" {
  name = var.name
}

resource "postgresql_extension" "this" {
  name     = "citext"
  database = "${var.name}_data"
}

resource "postgresql_publication" "this" {
  name     = var.name
  database = "postgres"
}

resource "postgresql_physical_replication_slot" "this" {
  name = var.name
}
