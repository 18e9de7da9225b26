resource "aws_kms_key" "this" {
  multi_region = true
}

resource "aws_kms_alias" "this" {
  name          = "alias/ledger"
  target_key_id = aws_kms_key.this.key_id
}

resource "aws_kms_replica_key" "replica" {
  provider = aws.replica

  primary_key_arn = aws_kms_key.this.arn
}

resource "aws_kms_alias" "replica" {
  provider = aws.replica

  name          = "alias/ledger"
  target_key_id = aws_kms_replica_key.replica.key_id
}

resource "aws_s3_bucket" "replica" {
  provider = aws.replica

  bucket = "acme-ledger-replica"
}

resource "aws_db_instance" "this" {
  identifier                  = "ledger"
  engine                      = "postgres"
  instance_class              = "db.t4g.small"
  allocated_storage           = 20
  username                    = "ledger"
  manage_master_user_password = true
  storage_encrypted           = true
  kms_key_id                  = aws_kms_key.this.arn
}

resource "aws_db_instance" "replica" {
  provider = aws.replica

  identifier          = "ledger-replica"
  instance_class      = "db.t4g.small"
  replicate_source_db = aws_db_instance.this.arn
  kms_key_id          = aws_kms_replica_key.replica.arn
}

resource "aws_secretsmanager_secret" "this" {
  name       = "ledger"
  kms_key_id = aws_kms_key.this.arn

  replica {
    region     = "us-west-2"
    kms_key_id = aws_kms_replica_key.replica.arn
  }
}
