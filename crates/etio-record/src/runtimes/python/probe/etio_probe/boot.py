"""Installs the probe when the interpreter starts."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import atexit
import os

from . import children
from .imports import after_import, import_probe_module, import_without_gc
from .redirect import Redirect
from .session import Session
from .settings import Settings


def start(directory: str) -> None:
    settings = Settings(directory)
    if settings.origin:
        Redirect(settings, settings.origin).install()
    session = Session(settings)
    if settings.stubs_imports:
        from . import import_stubs

        import_stubs.install(session)
    children.hide_from_environ(directory)
    after_import("subprocess", lambda subprocess: children.patch_subprocess(subprocess, session))
    children.patch_execve(session)
    atexit.register(session.finish)
    os.register_at_fork(after_in_child=session.forked)
    # etio sends SIGURG when a test times out. Few programs use this signal, and a process without
    # the probe ignores it by default.
    _signal.signal(_signal.SIGURG, session.time_out)

    def adapt_pytest(config_module: object) -> None:
        import_probe_module("pytest_adapter").install(session, config_module)

    def adapt_unittest(_: object) -> None:
        import_probe_module("unittest_adapter").install(session)

    import_without_gc("pytest")
    # Watch `_pytest.config`, because the `pytest` script may never import the package `pytest`.
    after_import("_pytest.config", adapt_pytest)
    after_import("unittest", adapt_unittest)
