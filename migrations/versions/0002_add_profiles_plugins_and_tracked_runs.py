"""Add profiles, plug-ins and tracked runs"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    json = sa.JSON(none_as_null=True)
    # Columns are only added, which SQLite does in place. Rebuilding a table would cascade its deletes.
    added: dict[str, list[sa.Column[Any]]] = {
        "configurations": [sa.Column("profile", json)],
        "jobs": [
            sa.Column("plugins", sa.String(), nullable=False, server_default="{}"),
            sa.Column("interruptions", json, nullable=False, server_default="[]"),
            sa.Column("own_problem_digest", sa.String()),
            sa.Column("report_key", sa.String()),
            sa.Column("reported_at", sa.Double()),
            sa.Column("report_due", sa.Double()),
        ],
        "series_blocks": [
            sa.Column("mask", sa.LargeBinary()),
            sa.Column("deflated", sa.Boolean(), nullable=False, server_default=sa.false()),
        ],
        "workers": [
            sa.Column("plugins", sa.String(), nullable=False, server_default="{}"),
            sa.Column("plugin_failures", json, nullable=False, server_default="[]"),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    for name in ("own_problem_digest", "report_key"):
        op.create_index(op.f(f"ix_jobs_{name}"), "jobs", [name])
    op.drop_index(op.f("ix_jobs_state_owner_id_turn_id"), "jobs")
    op.create_index(
        op.f("ix_jobs_state_owner_id_plugins_turn_id"), "jobs", ["state", "owner_id", "plugins", "turn", "id"]
    )
    op.create_table(
        "plugin_sources",
        sa.Column("hash", sa.String(), nullable=False),
        sa.Column("source", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("hash", name=op.f("pk_plugin_sources")),
    )
    op.create_table(
        "ancestries",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["jobs.id"], name=op.f("fk_ancestries_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "generation", name=op.f("pk_ancestries")),
    )
    op.create_table(
        "facts",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_facts")),
    )
