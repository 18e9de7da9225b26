resource "aws_cloudwatch_log_group" "this" {
  name = "/shop"
}

resource "aws_iam_user" "reader" {
  name = "log-reader"
}
