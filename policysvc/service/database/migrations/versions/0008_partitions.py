"""A worldwide key of AWS now has its partition for an account. Those that were stored without one match in any."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.execute("UPDATE ledger_names SET account = '*' WHERE substr(type, 1, 4) = 'aws_' AND account = ''")
