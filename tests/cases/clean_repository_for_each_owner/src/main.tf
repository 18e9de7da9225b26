terraform {
  required_providers {
    github = { source = "integrations/github" }
  }
}

provider "github" {
  owner = "acme"
}

provider "github" {
  alias = "second"
  owner = "acme-labs"
}

resource "github_repository" "handbook" {
  name = "handbook"
}

resource "github_repository" "copy" {
  provider = github.second
  name     = "Handbook"
}
