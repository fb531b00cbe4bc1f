"""The Python half of `etio fleet`. The Rust command writes a plan, starts `main`, and shows the
messages that it prints.

The driver (`driver.py`) splits the work into tasks for Dask, and is the only process that writes
the output directory (`study.py`). A worker runs one task at a time (`task.py`): it gets the
repository (`clones.py`), runs an ordinary etio command on a range of its commits (`limits.py`,
`job.py`), and returns the result as Parquet (`rows.py`).
"""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path

from .messages import FatalError, send
from .plan import Plan

_REQUIRED_PACKAGES = ("cryptography", "distributed", "psutil", "pyarrow")


def main(scratch: str) -> None:
    try:
        plan = Plan.read_and_delete(Path(scratch, "plan.json"))
        if missing := [name for name in _REQUIRED_PACKAGES if not importlib.util.find_spec(name)]:
            raise FatalError(
                "`etio fleet` needs the `fleet` extra of etio's Python package; install etio's "
                f"wheel again as 'WHEEL[fleet]' ({sys.executable} lacks {', '.join(missing)})"
            )
        # The driver imports Dask, so it is loaded only after the check above.
        from .driver import run

        run(plan, Path(scratch))
    except FatalError as error:
        send(error=str(error))
    except OSError as error:
        send(error=f"cannot use {error.filename or 'the study'}: {error.strerror or error}")
    except KeyboardInterrupt:
        pass
