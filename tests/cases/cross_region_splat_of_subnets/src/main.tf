provider "aws" {
  region = "ap-southeast-2"
}

provider "aws" {
  alias  = "singapore"
  region = "ap-southeast-1"
}

resource "aws_vpc" "live" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "live" {
  count = 2

  vpc_id            = aws_vpc.live.id
  cidr_block        = cidrsubnet(aws_vpc.live.cidr_block, 8, count.index)
  availability_zone = element(["ap-southeast-2a", "ap-southeast-2b"], count.index)
}

resource "aws_db_subnet_group" "live" {
  name       = "ledger-live"
  subnet_ids = aws_subnet.live[*].id
}

resource "aws_db_subnet_group" "standby" {
  provider = aws.singapore

  name       = "ledger-standby"
  subnet_ids = aws_subnet.live[*].id
}
