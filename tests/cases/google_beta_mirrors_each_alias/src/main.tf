provider "google" {
  alias   = "frankfurt"
  project = "acme-shop"
  region  = "europe-west3"
}

provider "google-beta" {
  alias   = "frankfurt"
  project = "acme-shop"
  region  = "europe-west3"
}

resource "google_compute_router" "this" {
  provider = google.frankfurt

  name    = "egress"
  network = "default"
}

resource "google_compute_router_nat" "this" {
  provider = google-beta.frankfurt

  name                               = "egress"
  router                             = google_compute_router.this.name
  nat_ip_allocate_option             = "AUTO_ONLY"
  source_subnetwork_ip_ranges_to_nat = "ALL_SUBNETWORKS_ALL_IP_RANGES"
}

resource "google_pubsub_topic" "orders" {
  provider = google.frankfurt

  name = "orders"
}

resource "google_pubsub_topic" "orders_staging" {
  provider = google-beta.frankfurt

  project = "acme-staging"
  name    = "orders"
}
