"""Imported by the process that the others fork from, so that none of them starts cold."""

import logging
import tempfile
from importlib import import_module
from pathlib import Path

from .faults_app import Site, rail_at
from .faults_stories import STORIES

logging.getLogger("toolrail").disabled = True  # failures are what is expected here
import_module("toolrail.store.sql.postgres")

with tempfile.TemporaryDirectory() as folder:
    site = Site(f"sqlite:///{folder}/runs.db", Path(folder))
    with rail_at(site) as rail:
        STORIES["plan"].act(rail, site)
        STORIES["rule hit"].recover[0](rail, site)
        STORIES["as_node, sync, input again"].prepare(rail, site)
