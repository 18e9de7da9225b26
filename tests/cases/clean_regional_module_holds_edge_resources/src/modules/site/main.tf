resource "aws_s3_bucket" "origin" {
  bucket = "acme-site-eu-west-1"
}

resource "aws_acm_certificate" "this" {
  provider = aws.edge

  domain_name       = "eu.example.com"
  validation_method = "DNS"
}

resource "aws_acm_certificate_validation" "this" {
  provider = aws.edge

  certificate_arn = aws_acm_certificate.this.arn
}

resource "aws_wafv2_web_acl" "this" {
  provider = aws.edge

  name  = "site-eu-west-1"
  scope = "CLOUDFRONT"

  default_action {
    allow {}
  }

  visibility_config {
    cloudwatch_metrics_enabled = false
    metric_name                = "site"
    sampled_requests_enabled   = false
  }
}

resource "aws_lambda_function" "headers" {
  provider = aws.edge

  function_name = "site-eu-west-1-headers"
  role          = "arn:aws:iam::123456789012:role/edge"
  runtime       = "nodejs20.x"
  handler       = "index.handler"
  filename      = "headers.zip"
  publish       = true
}

resource "aws_cloudfront_distribution" "this" {
  enabled    = true
  web_acl_id = aws_wafv2_web_acl.this.arn

  origin {
    origin_id   = "site"
    domain_name = aws_s3_bucket.origin.bucket_regional_domain_name
  }

  default_cache_behavior {
    target_origin_id       = "site"
    viewer_protocol_policy = "redirect-to-https"
    allowed_methods        = ["GET", "HEAD"]
    cached_methods         = ["GET", "HEAD"]
    cache_policy_id        = "658327ea-f89d-4fab-a63d-7e88639e58f6"

    lambda_function_association {
      event_type = "viewer-response"
      lambda_arn = aws_lambda_function.headers.qualified_arn
    }
  }

  restrictions {
    geo_restriction {
      restriction_type = "none"
    }
  }

  viewer_certificate {
    acm_certificate_arn = aws_acm_certificate_validation.this.certificate_arn
    ssl_support_method  = "sni-only"
  }
}
