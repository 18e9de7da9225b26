variable "domain" {
  type = string
}

resource "aws_iam_role" "this" {
  for_each = { "jobs[0].run" = "runner" }
  name     = "${split(".", var.domain)[0]}-${each.value}"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "lambda.amazonaws.com" }
    }]
  })
}

resource "aws_sqs_queue" "this" {
  name = replace(var.domain, "/[^a-z]+/", "-")
}
