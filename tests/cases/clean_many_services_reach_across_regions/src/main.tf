variable "env" { default = "prod" }
variable "regions" { default = { primary = "us-east-1", dr = "us-west-2", eu = "eu-central-1" } }
provider "aws" { region = var.regions.primary }
provider "aws" {
  alias  = "dr"
  region = var.regions["dr"]
}
provider "aws" {
  alias  = "europe"
  region = var.regions.eu
}
provider "aws" {
  alias  = "west"
  region = "eu-west-2"
}
provider "aws" {
  alias  = "us_east"
  region = "us-east-2"
}
provider "aws" {
  alias  = "london_office_dns"
  region = "eu-west-2"
  default_tags { tags = { a = "b" } }
}
provider "aws" {
  alias  = "apac"
  region = "ap-southeast-2"
}
provider "aws" {
  alias  = "sa"
  region = "us-west-1"
}
provider "aws" {
  alias  = "ca"
  region = "us-west-1"
  default_tags { tags = { a = "ca" } }
}
resource "aws_sqs_queue" "a" {
  provider = aws.west
  name     = "east-west-traffic"
}
resource "aws_sqs_queue" "b" {
  provider = aws.us_east
  name     = "northwind-orders"
}
resource "aws_sqs_queue" "c" {
  provider = aws.london_office_dns
  name     = "us-customers"
}
resource "aws_sqs_queue" "d" {
  provider = aws.apac
  name     = "paris-marketing"
}
resource "aws_sqs_queue" "e" {
  provider = aws.sa
  name     = "replicate-us-east-1-to-us-west-1"
}
resource "aws_sqs_queue" "f" {
  provider = aws.ca
  name     = "events-from-eu-west-1"
}
resource "aws_iam_role" "eu_central_1" {
  name               = "deployer-eu-central-1"
  assume_role_policy = "{}"
}
resource "aws_route53_zone" "z" { name = "eu-west-1.example.com" }
resource "aws_route53_zone" "z2" { name = "eu-west-1.example.com" }
resource "aws_route53_record" "l" {
  for_each       = toset(["us-east-1", "us-west-2"])
  zone_id        = aws_route53_zone.z.zone_id
  name           = "api"
  type           = "CNAME"
  ttl            = 5
  records        = ["x"]
  set_identifier = each.key
  latency_routing_policy { region = each.key }
}
resource "aws_kms_key" "k" { multi_region = true }
resource "aws_kms_replica_key" "k" {
  provider        = aws.dr
  primary_key_arn = aws_kms_key.k.arn
}
resource "aws_kms_alias" "k" {
  name          = "alias/app"
  target_key_id = aws_kms_key.k.id
}
resource "aws_kms_alias" "k2" {
  provider      = aws.dr
  name          = "alias/app"
  target_key_id = aws_kms_replica_key.k.id
}
resource "aws_sns_topic" "t" { name = "alerts" }
resource "aws_sqs_queue" "sub" {
  provider = aws.europe
  name     = "alerts"
}
resource "aws_sns_topic_subscription" "s" {
  topic_arn = aws_sns_topic.t.arn
  protocol  = "sqs"
  endpoint  = aws_sqs_queue.sub.arn
}
resource "aws_ssm_parameter" "eu_central_1_queue_url" {
  name  = "/queues/eu-central-1/url"
  type  = "String"
  value = aws_sqs_queue.sub.url
}
resource "aws_cloudwatch_event_bus" "b" {
  provider = aws.dr
  name     = "central"
}
resource "aws_cloudwatch_event_rule" "r" {
  name          = "forward"
  event_pattern = "{}"
}
resource "aws_cloudwatch_event_target" "t" {
  rule = aws_cloudwatch_event_rule.r.name
  arn  = aws_cloudwatch_event_bus.b.arn
}
resource "aws_ecs_task_definition" "a" {
  count                 = 2
  family                = "app"
  container_definitions = "[{\"name\":\"a\",\"image\":\"b\"}]"
}
resource "aws_backup_vault" "v" {
  provider = aws.dr
  name     = "copy"
}
resource "aws_backup_vault" "p" { name = "main" }
resource "aws_backup_plan" "p" {
  name = "p"
  rule {
    rule_name         = "r"
    target_vault_name = aws_backup_vault.p.name
    copy_action { destination_vault_arn = aws_backup_vault.v.arn }
  }
}
resource "aws_vpc" "v" { cidr_block = "10.0.0.0/16" }
resource "aws_vpc" "dr" {
  provider   = aws.dr
  cidr_block = "10.1.0.0/16"
}
resource "aws_route53_zone" "p" {
  name = "internal"
  vpc { vpc_id = aws_vpc.v.id }
  vpc {
    vpc_id     = aws_vpc.dr.id
    vpc_region = "us-west-2"
  }
}
resource "aws_security_group" "us_west_2_ingress" {
  name   = "allow-us-west-2"
  vpc_id = aws_vpc.v.id
  ingress {
    from_port   = 1
    to_port     = 1
    protocol    = "tcp"
    cidr_blocks = [aws_vpc.dr.cidr_block]
  }
}
resource "aws_subnet" "lz" {
  provider          = aws.dr
  vpc_id            = aws_vpc.dr.id
  cidr_block        = "10.1.0.0/24"
  availability_zone = "us-west-2-lax-1a"
}
resource "aws_s3_bucket" "logs" { bucket = "acme-logs" }
resource "aws_flow_log" "dr" {
  provider             = aws.dr
  vpc_id               = aws_vpc.dr.id
  traffic_type         = "ALL"
  log_destination_type = "s3"
  log_destination      = aws_s3_bucket.logs.arn
}
resource "aws_cloudtrail" "dr" {
  provider       = aws.dr
  name           = "trail"
  s3_bucket_name = aws_s3_bucket.logs.id
}
resource "aws_cloudwatch_metric_alarm" "health_eu_central_1" {
  alarm_name          = "route53-health-eu-central-1"
  namespace           = "AWS/Route53"
  metric_name         = "HealthCheckStatus"
  comparison_operator = "LessThanThreshold"
  evaluation_periods  = 1
  period              = 60
  statistic           = "Minimum"
}
resource "aws_ami_copy" "c" {
  provider          = aws.dr
  name              = "base-us-east-1"
  source_ami_id     = "ami-1"
  source_ami_region = "us-east-1"
}
resource "aws_secretsmanager_secret" "s" {
  name = "db"
  replica {
    region     = "us-west-2"
    kms_key_id = aws_kms_replica_key.k.arn
  }
}
