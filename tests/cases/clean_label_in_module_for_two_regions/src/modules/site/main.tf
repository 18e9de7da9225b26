terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

resource "aws_sqs_queue" "jobs_eu_west_1" {
  name_prefix = "jobs-"
}
