"""The store's schema versions: each module here is one Alembic revision."""

from pathlib import Path

from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from ..tables import VERSION_TABLE


def upgrade(connection: Connection) -> None:
    """Apply what is missing, within the caller's transaction and lock."""
    folder = Path(__file__).parent
    scripts = ScriptDirectory(folder, version_locations=[folder])
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    missing = list(scripts.iterate_revisions("head", context.get_current_revision()))
    with Operations.context(context):
        for script in reversed(missing):
            script.module.upgrade()
    context.stamp(scripts, "head")
