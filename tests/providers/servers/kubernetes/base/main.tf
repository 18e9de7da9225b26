resource "kubernetes_namespace_v1" "team" {
  metadata {
    name = "team"
  }
}
