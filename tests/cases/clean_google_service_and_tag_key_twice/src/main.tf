provider "google" {
  project = "acme-shop-4711"
  region  = "europe-west1"
}

resource "google_service_directory_namespace" "shop" {
  namespace_id = "shop"
  location     = "europe-west1"
}

resource "google_service_directory_namespace" "billing" {
  namespace_id = "billing"
  location     = "europe-west1"
}

resource "google_service_directory_service" "api" {
  service_id = "api"
  namespace  = google_service_directory_namespace.shop.id
}

resource "google_service_directory_service" "api_copy" {
  service_id = "api"
  namespace  = google_service_directory_namespace.billing.id
}

resource "google_tags_tag_key" "owner" {
  parent     = "organizations/123456789012"
  short_name = "owner"
}

resource "google_tags_tag_key" "team" {
  parent     = "organizations/123456789012"
  short_name = "team"
}

# Enabling a service twice and granting a role twice both apply.
resource "google_project_service" "directory" {
  service = "servicedirectory.googleapis.com"
}

resource "google_project_service" "directory_again" {
  service            = "servicedirectory.googleapis.com"
  disable_on_destroy = false
}

resource "google_project_iam_member" "viewer" {
  count   = 2
  project = "acme-shop-4711"
  role    = "roles/viewer"
  member  = "group:shop@example.com"
}
