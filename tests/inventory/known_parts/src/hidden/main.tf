resource "aws_eip" "only_in_a_dynamic_block" {}

locals {
  versions = aws_eip.only_in_a_dynamic_block.public_ip == "" ? [] : [false]
}

resource "aws_s3_bucket" "this" {
  bucket = "acme-hidden"
  dynamic "versioning" {
    for_each = local.versions
    content {
      enabled = versioning.value
    }
  }
}
