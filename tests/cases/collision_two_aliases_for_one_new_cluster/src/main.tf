variable "token" {
  default   = "not-a-real-token"
  sensitive = true
}

provider "google" {
  project = "acme-shop"
  region  = "europe-west1"
}

resource "google_container_cluster" "first" {
  name     = "first"
  location = "europe-west1"
}

resource "google_container_cluster" "second" {
  name     = "second"
  location = "europe-west1"
}

provider "kubernetes" {
  host = "https://${google_container_cluster.first.endpoint}"
}

provider "helm" {
  kubernetes = {
    host  = "https://${google_container_cluster.first.endpoint}"
    token = var.token
  }
}

provider "kubernetes" {
  alias = "spare"
  host  = "https://${google_container_cluster.first.endpoint}"
}

provider "helm" {
  alias = "spare"
  kubernetes = {
    host  = "https://${google_container_cluster.first.endpoint}"
    token = var.token
  }
}

module "addons" {
  source = "./addons"
}

module "more_addons" {
  source    = "./addons"
  providers = { kubernetes = kubernetes.spare, helm = helm.spare }
}
