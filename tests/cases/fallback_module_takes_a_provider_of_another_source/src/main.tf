terraform {
  required_providers {
    github = { source = "integrations/github" }
  }
}

provider "github" {
  owner = "acme"
}

module "team" {
  source = "./team"
}
