"""Reports the errors that a test expects, and that its own call raises before any code is entered.

At an older revision such an error may only mean that a function or a parameter does not exist yet.
`pytest.raises` and `assertRaises` accept it all the same, and so the test passes by accident.
"""

from __future__ import annotations

import sys

from . import failures
from .session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

# unittest hides the frames of modules that define this name from its tracebacks.
__unittest = True

# The module and the class of each context manager that expects an error.
OF_PYTEST = (("_pytest.raises", "RaisesExc"), ("_pytest.python_api", "RaisesContext"))
OF_UNITTEST = (("unittest.case", "_AssertRaisesContext"),)
MAX_ERRORS_PER_TEST = 100


def install(session: Session, managers: tuple[tuple[str, str], ...]) -> None:
    """Only a rerun needs these errors, so the user's own run is left alone."""
    for module, name in managers if session.settings.origin else ():
        manager = getattr(sys.modules.get(module), name, None)
        if manager:
            watch(manager, session)


def watch(manager: Any, session: Session) -> None:
    original = manager.__exit__

    def report_and_exit(self: object, kind: object, error: object, traceback: object) -> Any:
        __tracebackhide__ = True
        if isinstance(error, (AttributeError, TypeError)):
            report(error, sys._getframe(1), session)
        return original(self, kind, error, traceback)

    manager.__exit__ = report_and_exit


def report(error: BaseException, frame: FrameType | None, session: Session) -> None:
    tree = session.catalog.tree
    while frame and not tree.source(frame.f_code.co_filename):
        frame = frame.f_back
    test = session.test
    raised = failures.project_frames(error, session.catalog)
    if frame and test and len(raised) <= 1 and len(test.expected_errors) < MAX_ERRORS_PER_TEST:
        test.expected_errors.append(
            {
                "kind": type(error).__name__,
                "message": failures.describe(error, session.catalog)["message"],
                "file": tree.source(frame.f_code.co_filename),
                "lines": [frame.f_lineno, *(line for _, line in raised)],
            }
        )
