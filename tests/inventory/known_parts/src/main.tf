provider "aws" {
  region            = "eu-west-1"
  s3_use_path_style = true
}

variable "nothing" {
  type    = string
  default = null
}

variable "password" {
  sensitive = true
  default   = "canary-in-a-variable"
}

resource "aws_s3_bucket" "logs" {
  bucket        = "acme-logs"
  bucket_prefix = var.nothing
}

resource "aws_eip" "office" {}

resource "aws_sns_topic" "alerts" {
  name = "alerts"
  tags = merge({ team = "pay" }, { office = "at ${aws_eip.office.public_ip}", size = 3 })
}

resource "aws_sns_topic" "open_keys" {
  name = "open-keys"
  tags = { (aws_eip.office.id) = "office" }
}

resource "aws_sns_topic" "secret" {
  name         = "secret"
  display_name = "${var.password}-${aws_eip.office.id}"
}

locals {
  office = "${aws_eip.office.public_ip}/32"
  unset  = null
  ports  = split(",", aws_eip.office.id == "" ? "80" : replace(aws_eip.office.id, "/.+/", "22"))
}

resource "aws_security_group" "no_rules" {
  name        = "no-rules"
  name_prefix = local.unset
}

resource "aws_security_group" "written" {
  name = "written"
  ingress {
    from_port   = 443
    to_port     = 443
    protocol    = "tcp"
    cidr_blocks = [local.office]
  }
  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["0.0.0.0/0", local.office]
  }
}

resource "aws_security_group" "dynamic_content" {
  name = "dynamic-content"
  dynamic "ingress" {
    for_each = { 22 = "0.0.0.0/0", 443 = local.office }
    content {
      from_port   = ingress.key
      to_port     = ingress.key
      protocol    = "tcp"
      cidr_blocks = [ingress.value]
    }
  }
}

resource "aws_security_group" "dynamic_count" {
  name = "dynamic-count"
  ingress {
    from_port   = 443
    to_port     = 443
    protocol    = "tcp"
    cidr_blocks = ["10.0.0.0/8"]
  }
  dynamic "ingress" {
    for_each = local.ports
    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = ["0.0.0.0/0"]
    }
  }
}

resource "aws_s3_bucket" "dynamic_count" {
  bucket = "acme-dynamic"
  dynamic "versioning" {
    for_each = local.ports
    content {
      enabled = false
    }
  }
}

resource "aws_s3_bucket" "dynamic_if_set" {
  bucket = "acme-if-set"
  dynamic "cors_rule" {
    for_each = aws_eip.office.id != null ? ["*"] : []
    content {
      allowed_methods = ["GET"]
      allowed_origins = [cors_rule.value]
    }
  }
}

resource "aws_security_group_rule" "ssh" {
  security_group_id = aws_security_group.no_rules.id
  type              = "ingress"
  from_port         = 22
  to_port           = 22
  protocol          = "tcp"
  cidr_blocks       = flatten([["0.0.0.0/0"], compact([local.office, ""])])
}

resource "aws_iam_policy" "encoded" {
  name = "encoded"
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = "*", Resource = "*" },
      { Effect = "Allow", Action = "s3:GetObject", Resource = format("%s/*", aws_s3_bucket.logs.arn) },
      { Effect = "Allow", Action = "sns:Publish", Resource = [for topic in [aws_sns_topic.alerts] : topic.arn] },
    ]
  })
}

resource "aws_iam_policy" "from_file" {
  name   = "from-file"
  policy = templatefile("policy.json.tftpl", { topics = [aws_sns_topic.alerts.arn], log = module.log["a"].arn })
}

data "aws_iam_policy_document" "base" {
  statement {
    sid       = "Replaced"
    actions   = ["iam:*"]
    resources = ["*"]
  }
  statement {
    actions   = ["sns:Publish"]
    resources = [aws_sns_topic.alerts.arn]
  }
}

data "aws_iam_policy_document" "merged" {
  source_policy_documents = [data.aws_iam_policy_document.base.json]
  override_policy_documents = [jsonencode({
    Statement = [{ Sid = "Last", Effect = "Deny", Action = "logs:*", Resource = module.log["a"].arn }]
  })]
  statement {
    sid       = "Last"
    actions   = ["logs:*"]
    resources = ["*"]
  }
  statement {
    sid           = "Replaced"
    effect        = "Deny"
    not_actions   = ["s3:GetObject", "s3:ListBucket"]
    not_resources = ["${aws_s3_bucket.logs.arn}/&{aws:username}/*", aws_s3_bucket.logs.arn]
    condition {
      test     = "IpAddress"
      variable = "aws:SourceIp"
      values   = [local.office]
    }
    condition {
      test     = "IpAddress"
      variable = "aws:SourceIp"
      values   = ["10.0.0.0/8"]
    }
  }
}

resource "aws_iam_policy" "merged" {
  name   = "merged"
  policy = data.aws_iam_policy_document.merged.json
}

data "aws_iam_policy_document" "principals" {
  depends_on = [aws_eip.office]
  policy_id  = "principals"
  statement {
    actions = ["sts:AssumeRole"]
    principals {
      type        = "*"
      identifiers = ["*"]
    }
  }
  statement {
    actions = ["sts:AssumeRole"]
    principals {
      type        = "AWS"
      identifiers = ["*"]
    }
    not_principals {
      type        = "Service"
      identifiers = ["ec2.amazonaws.com", "ecs.amazonaws.com"]
    }
    not_principals {
      type        = "Service"
      identifiers = ["sns.amazonaws.com"]
    }
  }
}

data "aws_iam_policy_document" "secret" {
  statement {
    actions   = ["sns:Publish"]
    resources = [aws_sns_topic.alerts.arn]
    condition {
      test     = "StringEquals"
      variable = "sts:ExternalId"
      values   = [var.password]
    }
  }
}

data "aws_iam_policy_document" "dynamic_count" {
  dynamic "statement" {
    for_each = local.ports
    content {
      actions   = ["*"]
      resources = ["*"]
    }
  }
}

resource "aws_ssm_parameter" "nested" {
  name           = "nested"
  type           = "String"
  insecure_value = jsonencode({ policy = data.aws_iam_policy_document.base.minified_json, ports = local.ports })
}

module "log" {
  source   = "./log"
  for_each = { a = aws_sns_topic.alerts.arn }
  topic    = each.value
}

module "apart" {
  source = "./apart"
}

module "hidden" {
  source = "./hidden"
}
