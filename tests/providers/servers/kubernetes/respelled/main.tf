resource "kubernetes_namespace" "plain_type" {
  metadata {
    name = "app"
  }
}

resource "kubernetes_secret" "namespace_written_out" {
  metadata {
    name      = "app"
    namespace = "default"
  }
}

resource "kubernetes_namespace_v1" "after_a_manifest" {
  metadata {
    name = "app-jobs"
  }
}

resource "kubernetes_config_map_v1" "after_kubectl" {
  metadata {
    name = "app-flags"
  }
}

resource "kubernetes_manifest" "after_a_typed_resource" {
  manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "app", namespace = "default" } }
}

resource "kubectl_manifest" "without_a_namespace" {
  yaml_body = yamlencode({ apiVersion = "v1", kind = "ServiceAccount", metadata = { name = "app" } })
}

resource "kubernetes_horizontal_pod_autoscaler_v1" "older_api" {
  metadata {
    name = "app"
  }
  spec {
    max_replicas = 2
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "a"
    }
  }
}

resource "helm_release" "namespace_written_out" {
  name      = "app"
  namespace = "default"
  chart     = "${path.root}/chart"
}
