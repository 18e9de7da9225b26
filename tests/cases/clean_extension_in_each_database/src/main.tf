provider "postgresql" {
  host = "db.invalid"
}

provider "postgresql" {
  alias    = "reports"
  host     = "db.invalid"
  port     = 5432
  database = "reports"
}

resource "postgresql_extension" "first" {
  name     = "pgcrypto"
  database = "orders"
}

resource "postgresql_extension" "second" {
  provider = postgresql.reports
  name     = "pgcrypto"
}

resource "postgresql_extension" "third" {
  name = "pgcrypto"
}
