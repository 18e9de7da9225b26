variable "codename" {
  type      = string
  sensitive = true
}

provider "aws" {
  region = "us-east-1"
}

resource "aws_secretsmanager_secret" "api" {
  name = var.codename
}

resource "aws_secretsmanager_secret" "worker" {
  name = lower(var.codename)
}
