variable "name" {}

resource "kubernetes_namespace_v1" "this" {
  metadata {
    name = var.name
  }
}

resource "kubernetes_config_map_v1" "this" {
  metadata {
    name = var.name
  }
}

resource "kubernetes_secret_v1" "this" {
  metadata {
    name = var.name
  }
}

resource "kubernetes_service_account_v1" "this" {
  metadata {
    name = var.name
  }
}

resource "kubernetes_endpoints_v1" "this" {
  metadata {
    name = var.name
  }
}

resource "kubernetes_limit_range_v1" "this" {
  metadata {
    name = var.name
  }
}

resource "kubernetes_resource_quota_v1" "this" {
  metadata {
    name = var.name
  }
}

resource "kubernetes_service_v1" "this" {
  metadata {
    name = var.name
  }
  spec {
    port {
      port = 80
    }
  }
}

resource "kubernetes_role_v1" "this" {
  metadata {
    name = var.name
  }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get"]

  }
}

resource "kubernetes_cluster_role_v1" "this" {
  metadata {
    name = var.name
  }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get"]

  }
}

resource "kubernetes_role_binding_v1" "this" {
  metadata {
    name = var.name
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "view"
  }
  subject {
    kind = "Group"
    name = "a"
  }
}

resource "kubernetes_cluster_role_binding_v1" "this" {
  metadata {
    name = var.name
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "view"
  }
  subject {
    kind = "Group"
    name = "a"
  }
}

resource "kubernetes_deployment_v1" "this" {
  metadata {
    name = var.name
  }
  wait_for_rollout = false
  spec {
    selector {
      match_labels = { app = "a" }
    }
    template {
      metadata {
        labels = { app = "a" }
      }
      spec {
        container {
          name  = "a"
          image = "a"
        }
      }
    }
  }
}

resource "kubernetes_daemon_set_v1" "this" {
  metadata {
    name = var.name
  }
  wait_for_rollout = false
  spec {
    selector {
      match_labels = { app = "a" }
    }
    template {
      metadata {
        labels = { app = "a" }
      }
      spec {
        container {
          name  = "a"
          image = "a"
        }
      }
    }
  }
}

resource "kubernetes_stateful_set_v1" "this" {
  metadata {
    name = var.name
  }
  wait_for_rollout = false
  spec {
    service_name = "a"
    selector {
      match_labels = { app = "a" }
    }
    template {
      metadata {
        labels = { app = "a" }
      }
      spec {
        container {
          name  = "a"
          image = "a"
        }
      }
    }
  }
}

resource "kubernetes_job_v1" "this" {
  metadata {
    name = var.name
  }
  wait_for_completion = false
  spec {
    template {
      metadata {
        labels = { app = "a" }
      }
      spec {
        container {
          name  = "a"
          image = "a"
        }
      }
    }
  }
}

resource "kubernetes_network_policy_v1" "this" {
  metadata {
    name = var.name
  }
  spec {
    pod_selector {}
    policy_types = ["Ingress"]

  }
}

resource "kubernetes_ingress_class_v1" "this" {
  metadata {
    name = var.name
  }
  spec {
    controller = "example.com/a"
  }
}

resource "kubernetes_ingress_v1" "this" {
  metadata {
    name = var.name
  }
  spec {
    default_backend {
      service {
        name = "a"
        port {
          number = 80
        }
      }
    }
  }
}

resource "kubernetes_priority_class_v1" "this" {
  metadata {
    name = var.name
  }
  value = 1
}

resource "kubernetes_storage_class_v1" "this" {
  metadata {
    name = var.name
  }
  storage_provisioner = "example.com/a"
}

resource "kubernetes_runtime_class_v1" "this" {
  metadata {
    name = var.name
  }
  handler = "a"
}

resource "kubernetes_pod_disruption_budget_v1" "this" {
  metadata {
    name = var.name
  }
  spec {
    selector {
      match_labels = { app = "a" }
    }
    max_unavailable = 1
  }
}

resource "kubernetes_persistent_volume_claim_v1" "this" {
  metadata {
    name = var.name
  }
  wait_until_bound = false
  spec {
    access_modes = ["ReadWriteOnce"]
    resources {
      requests = { storage = "1Gi" }
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "this" {
  metadata {
    name = var.name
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

resource "kubernetes_manifest" "lease" {
  manifest = { apiVersion = "coordination.k8s.io/v1", kind = "Lease", metadata = { name = var.name, namespace = "default" } }
}

resource "kubernetes_manifest" "namespace" {
  manifest = { apiVersion = "v1", kind = "Namespace", metadata = { name = "${var.name}-jobs" } }
}

resource "kubectl_manifest" "this" {
  yaml_body = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "${var.name}-flags", namespace = "default" } })
}

resource "helm_release" "this" {
  name  = var.name
  chart = "${path.root}/chart"
}
