resource "postgresql_schema" "database_written_out" {
  name     = "app"
  database = "postgres"
}

resource "postgresql_publication" "database_of_the_provider" {
  name = "app"
}

resource "postgresql_replication_slot" "logical" {
  name     = "app"
  plugin   = "pgoutput"
  database = "team_data"
}
