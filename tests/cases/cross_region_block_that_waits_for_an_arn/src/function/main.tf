variable "name" {
  type = string
}

variable "failures" {
  type    = string
  default = null
}

resource "aws_lambda_function" "main" {
  function_name = var.name
  role          = "arn:aws:iam::123456789012:role/function"
  package_type  = "Image"
  image_uri     = "example/function:1"

  dynamic "dead_letter_config" {
    for_each = var.failures != null ? ["once"] : []

    content {
      target_arn = var.failures
    }
  }
}
