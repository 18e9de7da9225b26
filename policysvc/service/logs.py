"""One JSON object a line on standard error."""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

# Added to every line that the current thread writes.
run_fields: ContextVar[dict[str, str] | None] = ContextVar("run_fields", default=None)

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "pid": record.process,
            **(run_fields.get() or {}),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An unforeseen exception's text may quote a plan, so only its type and place are written.
            entry["exception"] = type(error).__name__
            entry["stack"] = [f"{at.filename}:{at.lineno} {at.name}" for at in traceback.extract_tb(record.exc_info[2])]
        return json.dumps(entry, default=str)


def configure_logging() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("policysvc").setLevel(logging.INFO)
    logging.getLogger("apprise").disabled = True  # its errors quote parts of receivers' URLs
    logging.getLogger("urllib3").setLevel(logging.CRITICAL)  # its warnings quote URLs, and storage links are secrets
