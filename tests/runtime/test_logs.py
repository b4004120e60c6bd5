import subprocess
import sys

import pytest

CLOSED = "unable to perform operation on <TCPTransport closed=True reading=False 0x1>; the handler is closed"
PROGRAM = """
import sys, uvloop
from extender.telemetry.logs import start_logging
start_logging("info", as_json=False)
loop = uvloop.new_event_loop()
loop.call_exception_handler({"message": sys.argv[1], "exception": RuntimeError(sys.argv[2])})
loop.close()
"""


@pytest.mark.parametrize(
    ("message", "error", "logged"),
    [
        ("Fatal error on SSL protocol", CLOSED, False),
        ("Fatal error on SSL protocol", "something else", True),
        ("Task exception was never retrieved", CLOSED, True),
    ],
)
def test_only_a_lost_tls_connection_is_kept_out_of_the_log(message, error, logged):
    run = subprocess.run([sys.executable, "-c", PROGRAM, message, error], capture_output=True, text=True, check=True)
    assert (message in run.stderr) == logged
