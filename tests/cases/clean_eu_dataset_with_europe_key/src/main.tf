provider "google" {
  project = "acme-data"
  region  = "europe-west1"
}

resource "google_kms_key_ring" "data" {
  name     = "data"
  location = "europe"
}

resource "google_kms_crypto_key" "data" {
  name     = "data"
  key_ring = google_kms_key_ring.data.id
}

resource "google_bigquery_dataset" "sales" {
  dataset_id = "sales"
  location   = "EU"

  default_encryption_configuration {
    kms_key_name = google_kms_crypto_key.data.id
  }
}

resource "google_bigquery_table" "orders" {
  dataset_id = google_bigquery_dataset.sales.dataset_id
  table_id   = "orders"
}

resource "google_cloud_run_v2_service" "shop" {
  for_each = toset(["europe-west1", "europe-west4"])
  name     = "shop"
  location = each.key

  template {
    containers {
      image = "europe-docker.pkg.dev/acme-data/apps/shop"
    }
  }
}

resource "google_compute_region_network_endpoint_group" "shop" {
  for_each = google_cloud_run_v2_service.shop
  name     = "shop"
  region   = each.key

  cloud_run {
    service = each.value.name
  }
}

resource "google_compute_backend_service" "shop" {
  name = "shop"

  dynamic "backend" {
    for_each = google_compute_region_network_endpoint_group.shop

    content {
      group = backend.value.id
    }
  }
}
