provider "google" {
  project = "acme-shop"
  region  = "europe-west1"
}

resource "google_compute_network" "this" {
  name                    = "shop"
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "this" {
  name          = "workloads"
  network       = google_compute_network.this.id
  ip_cidr_range = "10.0.0.0/20"
}

resource "google_compute_instance" "batch" {
  name         = "batch"
  zone         = "us-central1-f"
  machine_type = "e2-small"

  boot_disk {
    initialize_params {
      image = "debian-cloud/debian-12"
    }
  }

  network_interface {
    subnetwork = google_compute_subnetwork.this.self_link
  }
}
