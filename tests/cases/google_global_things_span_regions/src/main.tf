provider "google" {
  project = "acme-shop"
  region  = "europe-west1"
}

resource "google_compute_region_network_endpoint_group" "web" {
  for_each = toset(["europe-west1", "us-east1"])

  name   = "web-${each.key}"
  region = each.key

  cloud_run {
    service = "web-${each.key}"
  }
}

resource "google_compute_backend_service" "web" {
  name = "web"

  dynamic "backend" {
    for_each = google_compute_region_network_endpoint_group.web

    content {
      group = backend.value.id
    }
  }
}

resource "google_sql_database_instance" "primary" {
  name             = "orders"
  database_version = "POSTGRES_16"

  settings {
    tier = "db-custom-2-7680"
  }
}

resource "google_sql_database_instance" "replica" {
  name                 = "orders-replica"
  region               = "us-east1"
  database_version     = "POSTGRES_16"
  master_instance_name = google_sql_database_instance.primary.name

  settings {
    tier = "db-custom-2-7680"
  }
}

resource "google_storage_bucket" "eu" {
  name     = "acme-media-eu"
  location = "EU"
}

resource "google_storage_bucket" "us" {
  name     = "acme-media-us"
  location = "US"
}

resource "google_storage_bucket" "logs" {
  name     = "acme-logs-europe-west1"
  location = "EUROPE-WEST1"
}
