variable "customers" {
  type      = list(string)
  sensitive = true
}

variable "region" {
  type      = string
  sensitive = true
}

provider "aws" {
  region = var.region
}

resource "aws_sqs_queue" "customer" {
  count = 2

  name = var.customers[count.index]
}
