import json
import subprocess
import sys

PROGRAM = """
import logging, sys
from extender.telemetry.logs import start_logging
start_logging("info", as_json=sys.argv[1] == "json")
log = logging.getLogger("extender.test")
log.debug("hidden")
log.info("%s planned", "a\\nb", extra={"group": "a\\nb"})
try:
    1 / 0
except ZeroDivisionError:
    log.exception("failed")
"""


def logged(form):
    return subprocess.run([sys.executable, "-c", PROGRAM, form], capture_output=True, text=True).stderr.splitlines()


def test_json_has_one_object_a_line_even_for_a_traceback():
    planned, failed = map(json.loads, logged("json"))
    assert (planned["level"], planned["message"], planned["group"]) == ("info", "a\nb planned", "a\nb")
    assert "ZeroDivisionError" in failed["exception"]


def test_in_text_a_name_cannot_start_a_line():
    assert logged("text")[0].endswith(r"INFO a\nb planned")
