provider "google" {
  project = "acme-shop"
  region  = "europe-west4"
  zone    = "europe-west4-a"
}

resource "google_compute_network" "this" {
  name                    = "shop"
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "home" {
  name          = "shop-europe-west4"
  network       = google_compute_network.this.id
  ip_cidr_range = "10.0.0.0/20"
}

resource "google_compute_subnetwork" "remote" {
  name          = "shop-us-east4"
  region        = "us-east4"
  network       = google_compute_network.this.id
  ip_cidr_range = "10.1.0.0/20"
}

resource "google_compute_router" "home" {
  name    = "router-europe-west4"
  network = google_compute_network.this.id
}

resource "google_compute_disk" "home" {
  name = "data-europe-west4-a"
  size = 10
}

resource "google_compute_instance" "home" {
  name         = "web-europe-west4"
  machine_type = "e2-small"

  boot_disk {
    initialize_params {
      image = "debian-cloud/debian-12"
    }
  }

  attached_disk {
    source = google_compute_disk.home.id
  }

  network_interface {
    subnetwork = google_compute_subnetwork.home.id
  }
}

resource "google_compute_instance" "remote" {
  name         = "web-us-east4"
  zone         = "us-east4-b"
  machine_type = "e2-small"

  boot_disk {
    initialize_params {
      image = "debian-cloud/debian-12"
    }
  }

  network_interface {
    subnetwork = google_compute_subnetwork.remote.id
  }
}
