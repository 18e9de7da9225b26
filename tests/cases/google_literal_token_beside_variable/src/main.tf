variable "token" {
  type      = string
  sensitive = true
}

provider "google" {
  alias        = "ci"
  project      = "acme-ci"
  region       = "us-central1"
  access_token = "fake-literal-token"
}

provider "google" {
  alias           = "shop"
  project         = "acme-shop"
  region          = "us-central1"
  access_token    = var.token
  billing_project = "acme-billing"
}

resource "google_compute_address" "ci" {
  provider = google.ci

  name = "ingress"
}

resource "google_compute_address" "shop" {
  provider = google.shop

  name = "ingress"
}
