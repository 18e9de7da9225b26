resource "postgresql_grant" "first" {
  role        = "app"
  object_type = "schema"
  schema      = "public"
  privileges  = ["USAGE"]
  database    = "app_data"
}

resource "postgresql_grant" "second" {
  role        = "app"
  object_type = "schema"
  schema      = "public"
  privileges  = ["CREATE"]
  database    = "app_data"
  depends_on  = [postgresql_grant.first]
}

resource "postgresql_grant" "twin" {
  role        = "app"
  object_type = "schema"
  schema      = "public"
  privileges  = ["USAGE"]
  database    = "team_data"
  depends_on  = [postgresql_grant.second]
}

resource "postgresql_default_privileges" "first" {
  role        = "app"
  owner       = "postgres"
  object_type = "table"
  privileges  = ["SELECT"]
  database    = "app_data"
}

resource "postgresql_default_privileges" "second" {
  role        = "app"
  owner       = "postgres"
  object_type = "table"
  privileges  = ["INSERT"]
  database    = "app_data"
  depends_on  = [postgresql_default_privileges.first]
}

resource "postgresql_default_privileges" "twin" {
  role        = "app"
  owner       = "postgres"
  object_type = "table"
  privileges  = ["SELECT"]
  database    = "team_data"
  depends_on  = [postgresql_default_privileges.second]
}
