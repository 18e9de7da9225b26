terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}

variable "clusters" {
  default = {
    blue  = "https://blue.invalid"
    green = "https://green.invalid"
  }
}

provider "kubernetes" {
  alias    = "each"
  for_each = var.clusters
  host     = each.value
}

resource "kubernetes_priority_class_v1" "urgent" {
  for_each = toset(["blue", "green"])
  provider = kubernetes.each[each.key]
  value    = 1000
  metadata {
    name = "urgent"
  }
}
