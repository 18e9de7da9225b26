terraform {
  required_providers {
    kubernetes = { source = "hashicorp/kubernetes" }
    helm       = { source = "hashicorp/helm" }
  }
}

resource "kubernetes_namespace_v1" "this" {
  metadata {
    name = "ingress"
  }
}

resource "helm_release" "this" {
  name      = "ingress"
  namespace = "ingress"
  chart     = "${path.root}/chart"
}
