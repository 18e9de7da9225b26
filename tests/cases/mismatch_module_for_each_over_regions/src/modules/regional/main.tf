variable "cell" {
  type = string
}

module "queue" {
  source = "../queue"
  name   = "${var.cell}-jobs"
}

resource "aws_iam_role" "worker" {
  name = "${var.cell}-worker"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "lambda.amazonaws.com" }
    }]
  })
}
