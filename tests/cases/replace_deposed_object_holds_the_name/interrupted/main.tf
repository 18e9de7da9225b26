provider "aws" {
  region = "eu-west-1"
}

resource "aws_cloudwatch_log_group" "events" {
  name = "events-v2"

  lifecycle {
    create_before_destroy = true

    postcondition {
      condition     = self.arn == "nothing"
      error_message = "Stops the apply before the old group is destroyed."
    }
  }
}
