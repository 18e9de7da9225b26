variable "name" {
  type = string
}

resource "aws_sns_topic" "this" {
  name = var.name
}

resource "aws_iam_user" "this" {
  name = var.name
}
