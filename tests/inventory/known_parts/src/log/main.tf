variable "topic" {
  type = string
}

resource "aws_cloudwatch_log_group" "this" {
  name = "log"
  tags = { topic = var.topic, both = join(" and ", [var.topic, "more"]) }
}

output "arn" {
  value = try(aws_cloudwatch_log_group.this.arn, "")
}
