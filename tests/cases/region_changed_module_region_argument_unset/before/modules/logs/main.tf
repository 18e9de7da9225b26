variable "region" {
  type    = string
  default = null
}

resource "aws_cloudwatch_log_group" "this" {
  region = var.region
  name   = "/shop"
}
