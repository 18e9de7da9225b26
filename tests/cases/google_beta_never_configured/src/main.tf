provider "google" {
  project = "acme-shop"
  region  = "europe-west1"
}

provider "google-beta" {
  alias   = "shop"
  project = "acme-shop"
  region  = "europe-west1"
}

resource "google_compute_address" "stable" {
  name = "stable"
}

resource "google_compute_address" "canary" {
  provider = google-beta.shop

  name = "canary"
}

resource "google_compute_address" "preview" {
  provider = google-beta

  name = "preview"
}
