"""The first schema."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Text, text

revision = "1"
down_revision = None

_Serial = BigInteger().with_variant(Integer, "sqlite")
_Key = Text().with_variant(Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "toolrail_runs",
        Column("number", _Serial, primary_key=True),
        Column("id", _Key, nullable=False),
        Column("started", Double, nullable=False),
        Column("updated", Double, nullable=False),
        Column("seed", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("finished", Boolean, nullable=False),
        Column("fork", Boolean, nullable=False),
        Column("background", Boolean, nullable=False),
        Column("last_step", Integer, nullable=False),
        Column("lease_key", _Key),
        Column("lease", BigInteger),
        Column("search", LargeBinary, nullable=False),
        Column("tags", Text, nullable=False),
        Column("body", LargeBinary, nullable=False),
        Index("toolrail_runs_id", "id", unique=True),
        Index("toolrail_runs_started", "started"),
    )
    op.create_table(
        "toolrail_tags",
        Column("tag", _Key, primary_key=True),
        Column("started", Double, primary_key=True),
        Column("run", BigInteger, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "toolrail_steps",
        Column("run", BigInteger, primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_table(
        "toolrail_calls",
        Column("started", Double, primary_key=True),
        Column("run", BigInteger, primary_key=True),
        Column("id", _Key, primary_key=True),
        Column("tenant", _Key, nullable=False),
        Column("fork", Boolean, nullable=False),
        Column("tool", _Key, nullable=False),
        Column("status", Text, nullable=False),
        Column("ms", Double, nullable=False),
        Column("open_effect", _Key),
        Index("toolrail_calls_id", "id"),
        Index(
            "toolrail_calls_open",
            "open_effect",
            sqlite_where=text("open_effect IS NOT NULL"),
            postgresql_where=text("open_effect IS NOT NULL"),
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "toolrail_turns",
        Column("number", _Serial, primary_key=True),
        Column("thread", _Key, nullable=False),
        Column("run", BigInteger, nullable=False),
        Column("at", Double, nullable=False),
        Column("body", LargeBinary, nullable=False),
        Index("toolrail_turns_thread", "thread", "number"),
        Index("toolrail_turns_run", "run", "at", unique=True),
    )
    op.create_table(
        "toolrail_leases",
        Column("key", _Key, primary_key=True),
        Column("number", BigInteger, nullable=False),
        Column("expires", Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "toolrail_definitions",
        Column("version", _Key, primary_key=True),
        Column("body", LargeBinary, nullable=False),
    )
