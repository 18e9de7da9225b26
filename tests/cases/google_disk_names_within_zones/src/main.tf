provider "google" {
  project = "acme-shop"
  region  = "us-west1"
  zone    = "us-west1-a"
}

resource "google_compute_disk" "cache" {
  name = "cache"
  size = 10
}

resource "google_compute_disk" "cache_pinned" {
  name = "cache"
  zone = "us-west1-a"
  size = 10
}

resource "google_compute_disk" "scratch" {
  for_each = toset(["a", "b"])

  name = "scratch"
  zone = "us-west1-${each.key}"
  size = 10
}
