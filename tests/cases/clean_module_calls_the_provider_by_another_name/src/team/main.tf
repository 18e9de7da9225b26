terraform {
  required_providers {
    hub = { source = "integrations/github" }
  }
}

resource "github_team" "this" {
  provider = hub
  name     = "writers"
}
