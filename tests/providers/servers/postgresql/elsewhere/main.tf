resource "postgresql_role" "upper_case" {
  name = "APP"
}

resource "postgresql_schema" "this" {
  name     = "app"
  database = "team_data"
}

resource "postgresql_extension" "this" {
  name     = "citext"
  database = "team_data"
}

resource "postgresql_publication" "this" {
  name     = "app"
  database = "team_data"
}
