"""Takes the probe along into child processes, and keeps it out of the tests' sight."""

from __future__ import annotations

import os
import sys

from .session import TEST_VARIABLE, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Mapping

# What the other probes get in by. A wrapper such as tox would filter it out.
OTHER_PROBES = ("ETIO_PROBE", "JAVA_TOOL_OPTIONS")


def hide(directory: str) -> None:
    """A test must find PYTHONPATH as the user left it. The process's own environment, which
    children inherit, is kept apart from `os.environ` and still has the probe."""
    inherited = os.environ.get("PYTHONPATH", "")
    own = [entry for entry in inherited.split(":") if entry != directory]
    if own:
        os.environ["PYTHONPATH"] = ":".join(own)
    else:
        os.environ.pop("PYTHONPATH", None)
    os.putenv("PYTHONPATH", inherited)
    if "PATH" in os.environ:
        os.environ["PATH"] = os.environ["PATH"].replace(f"{directory}/bin:", "")


def follow(subprocess: Any, session: Session) -> None:
    """For children that are given an environment, or that inherit one which a test has changed."""
    execute = subprocess.Popen._execute_child
    place = execute.__code__.co_varnames.index("env") - 1

    def execute_with_probe(process: object, *args: Any) -> Any:
        given = args[place]
        # A test's clean environment is left so, unless it is for Python.
        if given is None or TEST_VARIABLE in given or is_python(args[0]) or session.is_wrapper():
            probed = with_probe(os.environ if given is None else given, session)
            args = (*args[:place], probed, *args[place + 1 :])
        return execute(process, *args)

    subprocess.Popen._execute_child = execute_with_probe


def follow_exec(session: Session) -> None:
    """`poetry run` and its like become the command, rather than start it."""
    execute = os.execve

    def execute_with_probe(path: Any, argv: Any, env: Any) -> Any:
        return execute(path, argv, with_probe(env, session) if session.is_wrapper() else env)

    os.execve = execute_with_probe
    os.supports_fd.add(execute_with_probe)


def is_python(words: object) -> bool:
    program = str(words[0] if isinstance(words, (list, tuple)) and words else words)
    return program == sys.executable or program.rpartition("/")[2].startswith("python")


def with_probe(environment: Mapping[Any, Any], session: Session) -> dict[Any, Any]:
    probed, directory = dict(environment), session.settings.directory
    own = probed.pop("PYTHONPATH", None) or probed.pop(b"PYTHONPATH", None)
    probed["PYTHONPATH"] = f"{directory}:{os.fsdecode(own)}" if own else directory
    for name in OTHER_PROBES if session.is_wrapper() else (TEST_VARIABLE,):
        if name in os.environ:
            probed.setdefault(name, os.environ[name])
    return probed
