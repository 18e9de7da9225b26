"""Alembic revisions, applied by `database.migrate`."""
