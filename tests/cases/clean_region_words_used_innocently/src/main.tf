provider "aws" {
  region = "eu-central-1"
}

resource "aws_sqs_queue" "contact_us" {
  name = "contact-us"
}

resource "aws_sns_topic" "about_us" {
  name = "about-us-page-changes"
}

resource "aws_cloudwatch_log_group" "london_office" {
  name = "/vpn/london-office"
}

resource "aws_s3_bucket" "replica_of_us_east_1" {
  bucket = "acme-replica-of-us-east-1"
}

resource "aws_sqs_queue" "ap_invoices" {
  name = "ap-invoices"
}

resource "aws_ssm_parameter" "ca_bundle" {
  name  = "/pki/ca-bundle"
  type  = "String"
  value = "pending"
}

resource "aws_sns_topic" "east_west_traffic" {
  name = "east-west-traffic"
}

resource "aws_sqs_queue" "remind_me" {
  name = "remind-me"
}

resource "aws_iam_role" "deploy_us_west_2" {
  name = "deploy-us-west-2"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "lambda.amazonaws.com" }
    }]
  })
}

module "central_logging" {
  source   = "./modules/logs"
  for_each = toset(["sa", "northwind"])
  name     = each.key
}
