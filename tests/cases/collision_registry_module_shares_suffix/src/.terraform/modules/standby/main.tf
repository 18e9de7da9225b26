variable "suffix" {
  type = string
}

locals {
  name = "acme-artifacts-${var.suffix}"
}

resource "aws_s3_bucket" "this" {
  bucket = local.name
}
