"""Sets the probe up as the interpreter starts."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import atexit
import os

from . import children
from .imports import after_import, import_own, import_without_collections
from .redirect import Redirect
from .session import Session
from .settings import Settings


def start(directory: str) -> None:
    settings = Settings(directory)
    if settings.origin:
        Redirect(settings, settings.origin).install()
    session = Session(settings)
    if settings.is_lenient:
        from . import leniency

        leniency.install(session)
    children.hide(directory)
    after_import("subprocess", lambda subprocess: children.follow(subprocess, session))
    children.follow_exec(session)
    atexit.register(session.finish)
    os.register_at_fork(after_in_child=session.forked)
    # Hardly any program uses this signal, and one without the probe ignores it.
    _signal.signal(_signal.SIGURG, session.time_out)

    def adapt_pytest(config_module: object) -> None:
        import_own("pytest_adapter").install(session, config_module)

    def adapt_unittest(_: object) -> None:
        import_own("unittest_adapter").install(session)

    import_without_collections("pytest")
    # The `pytest` script may start without importing the package of that name.
    after_import("_pytest.config", adapt_pytest)
    after_import("unittest", adapt_unittest)
