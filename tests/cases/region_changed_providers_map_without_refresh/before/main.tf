provider "aws" {
  region = "us-east-1"
}

resource "aws_cloudwatch_log_group" "audit" {
  name = "/audit"
}

module "logs" {
  source = "./modules/logs"
}
