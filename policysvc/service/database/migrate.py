"""Brings the schema up to date."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Engine

from policysvc.model.errors import ConfigError
from policysvc.service.database.engine import allow_long_transaction, exclusive


def migrate(engine: Engine) -> None:
    """Apply all migrations, or none. Replicas that start together take turns, and the later find nothing to do."""
    config = Config()
    config.set_main_option("script_location", "policysvc.service.database:migrations")
    with exclusive(engine, "migrate") as connection:
        allow_long_transaction(connection)
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise ConfigError(
                f"The database belongs to a newer policysvc or to another program ({error}). "
                "Upgrade policysvc, or restore a backup."
            ) from None
