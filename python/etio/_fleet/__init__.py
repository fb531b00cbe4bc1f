"""The driver of `etio fleet`, which hands it a plan and shows its news.

`driver` chooses the work and alone writes the `study`. A worker runs `task`, which takes a
repository from `clones`, runs the plain command on it under `caps`, and returns `rows`.
"""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path

from .news import Fatal, tell
from .plan import Plan

_EXTRA = ("cryptography", "distributed", "psutil", "pyarrow")


def main(scratch: str) -> None:
    try:
        plan = Plan.take(Path(scratch, "plan.json"))
        if missing := [name for name in _EXTRA if not importlib.util.find_spec(name)]:
            raise Fatal(
                "`etio fleet` needs the `fleet` extra of etio's Python package; install "
                f"'etio[fleet]' as you installed etio ({sys.executable} lacks {', '.join(missing)})"
            )
        from .driver import run

        run(plan, Path(scratch))
    except Fatal as error:
        tell(error=str(error))
    except OSError as error:
        tell(error=f"cannot use {error.filename or 'the study'}: {error.strerror or error}")
    except KeyboardInterrupt:
        pass
