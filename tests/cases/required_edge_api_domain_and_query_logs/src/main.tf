provider "aws" {
  region = "ap-northeast-1"
}

resource "aws_acm_certificate" "edge" {
  domain_name       = "api.example.com"
  validation_method = "DNS"
}

resource "aws_acm_certificate" "regional" {
  domain_name       = "internal.example.com"
  validation_method = "DNS"
}

resource "aws_api_gateway_domain_name" "edge" {
  domain_name     = "api.example.com"
  certificate_arn = aws_acm_certificate.edge.arn
}

resource "aws_api_gateway_domain_name" "regional" {
  domain_name              = "internal.example.com"
  regional_certificate_arn = aws_acm_certificate.regional.arn

  endpoint_configuration {
    types = ["REGIONAL"]
  }
}

resource "aws_route53_zone" "this" {
  name = "example.com"
}

resource "aws_cloudwatch_log_group" "queries" {
  name = "/aws/route53/example.com"
}

resource "aws_route53_query_log" "this" {
  zone_id                  = aws_route53_zone.this.zone_id
  cloudwatch_log_group_arn = aws_cloudwatch_log_group.queries.arn
}
