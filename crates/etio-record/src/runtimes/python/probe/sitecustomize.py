"""Starts etio's probe in each interpreter that the test command runs.

Python imports this file at startup, because etio puts its directory first on PYTHONPATH. That
includes unsupported versions of Python, so the syntax here must be valid in all of them.
"""

import os
import sys

directory = os.path.dirname(os.path.abspath(__file__))
if sys.version_info >= (3, 8):  # noqa: UP036
    # Always write the probe's bytecode, because etio reuses it in later runs.
    previous = sys.dont_write_bytecode
    sys.dont_write_bytecode = False
    try:
        import etio_probe.boot
    finally:
        sys.dont_write_bytecode = previous
    etio_probe.boot.start(directory)
sys.path[:] = [entry for entry in sys.path if entry != directory]

# This file shadows any other sitecustomize in the environment, so import that one too.
this_module = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", this_module)
