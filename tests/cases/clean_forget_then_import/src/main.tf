provider "aws" {
  region = "us-east-1"
}

removed {
  from = aws_cloudwatch_log_group.old

  lifecycle {
    destroy = false
  }
}

import {
  to = module.logs.aws_cloudwatch_log_group.this
  id = "/shop/web"
}

module "logs" {
  source = "./modules/logs"
}
