"""Passes the probe on to child processes, and hides it from the environment that tests see."""

from __future__ import annotations

import os
import sys

from .session import TEST_VARIABLE, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Mapping

# The variables that load the probes of other runtimes. A launcher such as tox would drop them.
OTHER_PROBE_VARIABLES = ("ETIO_PROBE", "JAVA_TOOL_OPTIONS")


def hide_from_environ(directory: str) -> None:
    """Restores PYTHONPATH and PATH in `os.environ` to the user's values, which a test may check.
    PYTHONPATH in the C-level environment, which children inherit, keeps the probe."""
    inherited = os.environ.get("PYTHONPATH", "")
    user_path = [entry for entry in inherited.split(":") if entry != directory]
    if user_path:
        os.environ["PYTHONPATH"] = ":".join(user_path)
    else:
        os.environ.pop("PYTHONPATH", None)
    os.putenv("PYTHONPATH", inherited)
    if "PATH" in os.environ:
        os.environ["PATH"] = os.environ["PATH"].replace(f"{directory}/bin:", "")


def patch_subprocess(subprocess: Any, session: Session) -> None:
    """Adds the probe for children that get an explicit environment, or that inherit one which a
    test has modified."""
    execute = subprocess.Popen._execute_child
    env_index = execute.__code__.co_varnames.index("env") - 1

    def execute_with_probe(process: object, *args: Any) -> Any:
        explicit_env = args[env_index]
        # If a test builds a clean environment for a child, add the probe only for a Python child.
        if (
            explicit_env is None
            or TEST_VARIABLE in explicit_env
            or is_python(args[0])
            or session.is_launcher()
        ):
            probed = with_probe(os.environ if explicit_env is None else explicit_env, session)
            args = (*args[:env_index], probed, *args[env_index + 1 :])
        return execute(process, *args)

    subprocess.Popen._execute_child = execute_with_probe


def patch_execve(session: Session) -> None:
    """Adds the probe for launchers such as `poetry run`, which exec the test command."""
    execute = os.execve

    def execute_with_probe(path: Any, argv: Any, env: Any) -> Any:
        return execute(path, argv, with_probe(env, session) if session.is_launcher() else env)

    os.execve = execute_with_probe
    if execute in os.supports_fd:
        os.supports_fd.add(execute_with_probe)


def is_python(argv: object) -> bool:
    program = str(argv[0] if isinstance(argv, (list, tuple)) and argv else argv)
    return program == sys.executable or program.rpartition("/")[2].startswith("python")


def with_probe(environment: Mapping[Any, Any], session: Session) -> dict[Any, Any]:
    probed = dict(environment)
    directory = session.settings.directory
    user_path = probed.pop("PYTHONPATH", None) or probed.pop(b"PYTHONPATH", None)
    probed["PYTHONPATH"] = f"{directory}:{os.fsdecode(user_path)}" if user_path else directory
    for name in OTHER_PROBE_VARIABLES if session.is_launcher() else (TEST_VARIABLE,):
        if name in os.environ:
            probed.setdefault(name, os.environ[name])
    return probed
