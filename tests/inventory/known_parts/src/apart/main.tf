resource "aws_security_group" "this" {
  name = "apart"
}

resource "aws_security_group" "dependent" {
  name        = "dependent"
  description = aws_security_group.this.id
}

output "id" {
  value = aws_security_group.dependent.id
}
