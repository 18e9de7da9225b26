provider "kubernetes" {
  host = "https://blue.invalid"
}

provider "kubectl" {
  host             = "https://blue.invalid"
  load_config_file = false
}

resource "kubernetes_service_account" "web" {
  metadata {
    name = "web"
  }
}

resource "kubectl_manifest" "account" {
  yaml_body = yamlencode({ apiVersion = "v1", kind = "ServiceAccount", metadata = { name = "web", namespace = "jobs" } })
}

resource "kubernetes_service_v1" "web" {
  metadata {
    name = "web"
  }
  spec {
    port {
      port = 80
    }
  }
}

resource "kubectl_manifest" "knative" {
  yaml_body = yamlencode({ apiVersion = "serving.knative.dev/v1", kind = "Service", metadata = { name = "web" } })
}
