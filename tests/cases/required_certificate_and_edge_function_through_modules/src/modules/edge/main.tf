resource "aws_acm_certificate" "this" {
  domain_name       = "www.example.com"
  validation_method = "DNS"
}

resource "aws_acm_certificate_validation" "this" {
  certificate_arn = aws_acm_certificate.this.arn
}

resource "aws_lambda_function" "this" {
  function_name = "headers"
  role          = "arn:aws:iam::123456789012:role/edge"
  runtime       = "nodejs20.x"
  handler       = "index.handler"
  filename      = "headers.zip"
  publish       = true
}

output "certificate_arn" {
  value = aws_acm_certificate.this.arn
}

output "function_arn" {
  value = aws_lambda_function.this.qualified_arn
}
