resource "kubernetes_secret_v1" "this" {
  metadata {
    name      = "app"
    namespace = "team"
  }
}

resource "kubernetes_manifest" "this" {
  manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "app", namespace = "team" } }
}

resource "kubectl_manifest" "this" {
  override_namespace = "team"
  yaml_body          = yamlencode({ apiVersion = "v1", kind = "ServiceAccount", metadata = { name = "app" } })
}

resource "helm_release" "this" {
  name      = "app"
  namespace = "team"
  chart     = "${path.root}/chart"
}
