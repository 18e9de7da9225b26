# What the objects in objects.toml stand on. Where there are two, the twin may use the second.

provider "aws" {
  region            = "us-east-1"
  s3_use_path_style = true
  max_retries       = 2 # among many calls at once, moto now and then answers one with a 500
}

locals {
  regions = ["us-east-1", "us-west-2"]
  trust = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*" }]
  })
}

resource "aws_iam_role" "parent" {
  name               = "parent"
  assume_role_policy = local.trust
}

resource "aws_iam_user" "parent" {
  count = 2
  name  = "parent-${count.index}"
}

resource "aws_vpc" "parent" {
  count      = 2
  cidr_block = "10.${count.index}.0.0/16"
}

resource "aws_subnet" "parent" {
  count             = 2
  vpc_id            = aws_vpc.parent[0].id
  cidr_block        = "10.0.${count.index}.0/24"
  availability_zone = ["us-east-1a", "us-east-1b"][count.index]
}

resource "aws_security_group" "parent" {
  count  = 2
  name   = "parent-${count.index}"
  vpc_id = aws_vpc.parent[0].id
}

resource "aws_network_acl" "parent" {
  vpc_id = aws_vpc.parent[0].id
}

resource "aws_network_interface" "parent" {
  subnet_id = aws_subnet.parent[0].id
}

resource "aws_kms_key" "parent" {}

resource "aws_efs_file_system" "parent" {}

resource "aws_cloudwatch_log_group" "parent" {
  name = "parent"
}

resource "aws_api_gateway_rest_api" "parent" {
  name = "parent"
}

resource "aws_apigatewayv2_api" "parent" {
  name          = "parent"
  protocol_type = "HTTP"
}

resource "aws_cognito_user_pool" "parent" {
  name = "parent"
}

resource "aws_glue_catalog_database" "parent" {
  name = "parent"
}

resource "aws_glue_registry" "parent" {
  registry_name = "parent"
}

resource "aws_ses_configuration_set" "parent" {
  name = "parent"
}

resource "aws_sns_topic" "parent" {
  name = "parent"
}

resource "aws_s3vectors_vector_bucket" "parent" {
  vector_bucket_name = "parent"
}

resource "aws_servicecatalog_portfolio" "parent" {
  name          = "parent"
  provider_name = "acme"
}

resource "aws_prometheus_workspace" "parent" {}
