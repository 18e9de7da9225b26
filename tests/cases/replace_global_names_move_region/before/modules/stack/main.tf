resource "aws_s3_bucket" "this" {
  bucket = "acme-invoices"
}

resource "aws_iam_user" "this" {
  name = "invoices"
}

resource "aws_sns_topic" "this" {
  name = "invoices"
}
