provider "gitlab" {
  base_url         = "https://gitlab.invalid/api/v4/"
  early_auth_check = false
}

resource "gitlab_project" "shop" {
  name = "shop"
}

resource "gitlab_project_variable" "first" {
  project = gitlab_project.shop.id
  key     = "LOG_LEVEL"
  value   = "debug"
}

resource "gitlab_project_variable" "second" {
  project           = gitlab_project.shop.id
  key               = "LOG_LEVEL"
  value             = "error"
  environment_scope = "*"
}
