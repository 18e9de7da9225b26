variable "port" {}

provider "postgresql" {
  host     = "127.0.0.1"
  port     = var.port
  username = "postgres"
  sslmode  = "disable"
}
