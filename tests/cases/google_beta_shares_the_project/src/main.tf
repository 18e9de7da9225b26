variable "project" {
  type    = string
  default = "acme-shop"
}

provider "google" {
  project = var.project
  region  = "europe-west1"
}

provider "google-beta" {
  project = var.project
  region  = "europe-north1"
}

resource "google_pubsub_topic" "orders" {
  name = "orders"
}

resource "google_pubsub_topic" "orders_preview" {
  provider = google-beta

  name = "orders"
}

resource "google_compute_address" "preview" {
  provider = google-beta

  name = "preview"
}
