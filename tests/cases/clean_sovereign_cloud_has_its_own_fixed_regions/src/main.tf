provider "aws" {
  region = "eusc-de-east-1"
}

resource "aws_cloudwatch_metric_alarm" "errors" {
  alarm_name          = "site-errors"
  namespace           = "AWS/CloudFront"
  metric_name         = "5xxErrorRate"
  comparison_operator = "GreaterThanThreshold"
  evaluation_periods  = 1
  period              = 60
  statistic           = "Average"
}
