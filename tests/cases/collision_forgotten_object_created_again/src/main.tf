provider "aws" {
  region = "us-east-1"
}

removed {
  from = aws_cloudwatch_log_group.old

  lifecycle {
    destroy = false
  }
}

module "logs" {
  source = "./modules/logs"
}
