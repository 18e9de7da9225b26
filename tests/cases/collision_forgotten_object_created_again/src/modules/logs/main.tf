resource "aws_cloudwatch_log_group" "this" {
  name = "/shop/web"
}
