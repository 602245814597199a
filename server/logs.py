"""The service's own log lines, and a log in which every line is JSON with no user text."""

import json
import logging
import os
from datetime import UTC, datetime

from ..core.errors import ConfigError
from ..telemetry.logs import logger

LEVEL = "TOOLRAIL_LOG_LEVEL"


def log(level: int, event: str, **fields: object) -> None:
    logger.log(level, _line(level, event, **fields))


def _line(level: int, event: str, **fields: object) -> str:
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    name = logging.getLevelName(level).lower()
    return json.dumps({"time": time, "level": name, "event": event, **fields})


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if record.name == logger.name:
            return record.getMessage()
        # A library's arguments and tracebacks may quote a request, so only its template is kept.
        template = record.msg.partition("\n")[0] if isinstance(record.msg, str) else None
        kind = record.exc_info and record.exc_info[0]
        return _line(
            record.levelno,
            "log",
            logger=record.name,
            message=template,
            error_type=kind.__name__ if kind else None,
        )


def log_to_stderr() -> None:
    level = os.environ.get(LEVEL, "").upper() or "INFO"
    if level not in logging.getLevelNamesMapping():
        raise ConfigError(f"{LEVEL} is debug, info, warning or error, not {level.lower()!r}.")
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # No line shows its source, thread or process, and looking them up is slow. The logging
    # HOWTO names these switches, under "Optimization".
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging.captureWarnings(True)
    logger.setLevel(level)
