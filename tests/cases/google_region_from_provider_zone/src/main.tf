provider "google" {
  project = "acme-shop"
  zone    = "asia-northeast1-b"
}

resource "google_compute_address" "ingress" {
  name = "ingress-asia-east1"
}

resource "google_compute_address" "egress" {
  name = "egress-asia-northeast1"
}
