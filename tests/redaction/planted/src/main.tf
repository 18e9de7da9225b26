# Every secret here starts with ZZ. Each resource named for eu-west-1 lacks its provider, so that it gets a patch.
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "env" { default = "prod" }
variable "settings" {}
variable "connection" {}
variable "handed_over" {}
variable "marked" { sensitive = true }
variable "short_lived" {
  ephemeral = true
  default   = "ZZephemeral"
}

locals {
  login = { user = "app", token = "ZZinlocal" }
}

provider "aws" {
  region     = jsondecode(var.settings).region
  access_key = "ZZaccesskey"
  secret_key = local.login.token
}

provider "aws" {
  alias  = "eu_west_1"
  region = split(";", var.connection)[0]
}

provider "aws" {
  alias  = "ap_south_1"
  region = jsondecode(var.settings).region
}

resource "aws_db_instance" "template_eu_west_1" {
  password       = "${var.env}-ZZtemplate"
  identifier     = "template-eu-west-1"
  instance_class = "db.t3.micro"
}

resource "aws_db_instance" "call_eu_west_1" {
  password_wo         = sensitive("ZZsensitivecall")
  password_wo_version = 1
  identifier          = "call-eu-west-1"
  instance_class      = "db.t3.micro"
}

resource "aws_db_instance" "document_eu_west_1" {
  password       = jsondecode(var.settings).value
  identifier     = "document-eu-west-1"
  instance_class = "db.t3.micro"
}

resource "aws_ssm_parameter" "heredoc_eu_west_1" {
  value = <<-TEXT
    ZZheredoc-${var.marked}
  TEXT
  name  = "heredoc-eu-west-1"
  type  = "SecureString"
}

resource "aws_ssm_parameter" "write_only_eu_west_1" {
  value_wo         = "ZZwriteonly"
  value_wo_version = 1
  name             = "write-only-eu-west-1"
  type             = "SecureString"
}

resource "aws_ssm_parameter" "handed_over_eu_west_1" {
  # The old one was ZZcomment
  value_wo         = var.handed_over
  value_wo_version = 1
  name             = "handed-over-eu-west-1"
  type             = "SecureString"
}

resource "aws_sns_topic" "provisioned_eu_west_1" /* ZZinheader */ {
  name = "provisioned-eu-west-1"

  provisioner "local-exec" {
    command     = "true"
    environment = { API_KEY = "ZZprovisioner" }
  }
}

resource "aws_sqs_queue" "placed_us_west_2" {
  provider = aws.eu_west_1
  name     = "placed-us-west-2"
  tags     = { database = "postgres://app:ZZinurl@db/app" }
}

output "login" {
  value     = "ZZoutput"
  sensitive = true
}
