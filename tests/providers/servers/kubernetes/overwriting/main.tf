resource "kubernetes_labels" "first" {
  api_version   = "v1"
  kind          = "Namespace"
  labels        = { a = "a" }
  field_manager = "labels"
  metadata {
    name = "team"
  }
}

resource "kubernetes_labels" "second" {
  api_version   = "v1"
  kind          = "Namespace"
  labels        = { b = "a" }
  field_manager = "labels"
  metadata {
    name = "team"
  }
  depends_on = [kubernetes_labels.first]
}

resource "kubernetes_labels" "twin" {
  api_version   = "v1"
  kind          = "Namespace"
  labels        = { c = "a" }
  field_manager = "other-labels"
  metadata {
    name = "team"
  }
  depends_on = [kubernetes_labels.second]
}

resource "kubernetes_annotations" "first" {
  api_version   = "v1"
  kind          = "Namespace"
  annotations   = { a = "a" }
  field_manager = "notes"
  metadata {
    name = "team"
  }
}

resource "kubernetes_annotations" "second" {
  api_version   = "v1"
  kind          = "Namespace"
  annotations   = { b = "a" }
  field_manager = "notes"
  metadata {
    name = "team"
  }
  depends_on = [kubernetes_annotations.first]
}

resource "kubernetes_annotations" "twin" {
  api_version   = "v1"
  kind          = "Namespace"
  annotations   = { c = "a" }
  field_manager = "other-notes"
  metadata {
    name = "team"
  }
  depends_on = [kubernetes_annotations.second]
}
