variable "hosts" {
  default = {
    prod    = "https://one.invalid"
    staging = "https://two.invalid"
  }
}

provider "kubernetes" {
  alias = "staging"
  host  = var.hosts.staging
}

provider "kubernetes" {
  alias = "prod"
  host  = var.hosts.prod
}

resource "kubernetes_namespace_v1" "shop" {
  provider = kubernetes.prod
  metadata {
    name = "shop"
  }
}

resource "kubernetes_namespace_v1" "previews" {
  provider = kubernetes.staging
  metadata {
    name = "previews"
  }
}
