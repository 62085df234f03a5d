"""Alembic runs inside the transaction that `evoscope.storage.migrate` opens."""

from alembic import context

from evoscope.storage.models import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
