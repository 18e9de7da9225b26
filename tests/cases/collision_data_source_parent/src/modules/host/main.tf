data "aws_vpc" "default" {
  default = true
}

resource "aws_security_group" "ssh" {
  name   = "ssh"
  vpc_id = data.aws_vpc.default.id
}
