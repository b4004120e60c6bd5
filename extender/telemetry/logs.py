"""The log on standard error, as text or as one JSON object a line."""

import json
import logging
from datetime import UTC, datetime

_FIELDS = ("namespace", "group", "milestone")  # given through `extra`


class _TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        """A user's text must not start a line of its own."""
        return "".join(char if char.isprintable() else repr(char)[1:-1] for char in super().formatMessage(record))


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        line |= {name: str(getattr(record, name)) for name in _FIELDS if hasattr(record, name)}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def is_news(record: logging.LogRecord) -> bool:
    """uvloop logs a traceback when a TLS peer dies during a write. The call fails too, and its caller reports that."""
    error = record.exc_info[1] if record.exc_info else None
    closed = isinstance(error, RuntimeError) and "the handler is closed" in str(error)
    return not (closed and record.getMessage().startswith("Fatal error on SSL protocol"))


def start_logging(level: str, as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if as_json else _TextFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("asyncio").addFilter(is_news)
    logging.getLogger("extender").setLevel(level.upper())
