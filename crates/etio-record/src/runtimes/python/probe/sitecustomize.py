"""Starts etio's probe in each interpreter that the test command runs.

Python imports this file as it starts, because etio puts its directory first on PYTHONPATH.
Any version may do so, so the syntax here is valid in all of them.
"""

import os
import sys

directory = os.path.dirname(os.path.abspath(__file__))
if sys.version_info >= (3, 8):  # noqa: UP036
    # etio keeps the probe's bytecode for later launches.
    users_choice, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    try:
        import etio_probe.boot
    finally:
        sys.dont_write_bytecode = users_choice
    etio_probe.boot.start(directory)
sys.path[:] = [entry for entry in sys.path if entry != directory]

# The environment may have a sitecustomize of its own, which this one hides.
this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", this)
