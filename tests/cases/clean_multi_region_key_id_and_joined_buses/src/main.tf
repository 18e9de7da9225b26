provider "aws" {
  region = "eu-west-1"
}

provider "aws" {
  alias  = "standby"
  region = "eu-north-1"
}

resource "aws_kms_key" "jobs" {
  multi_region = true
}

resource "aws_kms_replica_key" "jobs" {
  provider        = aws.standby
  primary_key_arn = aws_kms_key.jobs.arn
}

resource "aws_sqs_queue" "jobs" {
  provider          = aws.standby
  name              = "jobs"
  kms_master_key_id = aws_kms_key.jobs.key_id
}

resource "aws_cloudwatch_event_bus" "main" {
  name = "jobs"
}

resource "aws_cloudwatch_event_bus" "spare" {
  provider = aws.standby
  name     = "jobs"
}

resource "aws_cloudwatch_event_endpoint" "jobs" {
  name = "jobs"

  event_bus {
    event_bus_arn = aws_cloudwatch_event_bus.main.arn
  }

  event_bus {
    event_bus_arn = aws_cloudwatch_event_bus.spare.arn
  }

  routing_config {
    failover_config {
      primary {
        health_check = "arn:aws:route53:::healthcheck/11111111-2222-3333-4444-555555555555"
      }

      secondary {
        route = "eu-north-1"
      }
    }
  }
}
