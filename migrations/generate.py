"""Write a migration for what the models have gained: `python migrations/generate.py 0002 "Add things"`."""

import sys

from alembic import command
from sqlalchemy import create_engine

from evoscope.storage.migrate import alembic_config

if __name__ == "__main__":
    revision, message = sys.argv[1:]
    with create_engine("sqlite://").begin() as connection:
        config = alembic_config(connection)
        command.upgrade(config, "head")
        command.revision(config, message, autogenerate=True, rev_id=revision)
