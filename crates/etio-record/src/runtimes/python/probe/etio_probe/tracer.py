"""Connects a tracer to the interpreter. The native tracer is used if it can be loaded."""

from __future__ import annotations

import _imp
import sys
from _frozen_importlib import ModuleSpec

from .catalog import Catalog
from .events import EventWriter
from .imports import after_import
from .settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    from .pure_tracer import PureTracer as Tracer

# The `sys.monitoring` tool ids to try: first the unreserved ones, then those reserved for a
# debugger and an optimizer.
TOOL_IDS = (4, 3, 0, 5)


def start_tracer(settings: Settings, catalog: Catalog, events: EventWriter) -> Tracer:
    if settings.wants_native:
        try:
            return connect(load_native(settings), settings, catalog)
        except (ImportError, RuntimeError) as error:
            text = f"this Python cannot use etio's fast tracer ({error}), so a slower one ran"
            events.emit("warning", text=text)

    from .pure_tracer import NullTracer, PureTracer

    if settings.wants_only_outcomes:
        return NullTracer()
    return connect(PureTracer(), settings, catalog)


def load_native(settings: Settings) -> Any:
    if sys.implementation.name != "cpython":
        raise ImportError("it is not CPython")
    if "t" in sys.abiflags or hasattr(sys, "getobjects"):
        raise ImportError("it is a free-threaded or reference-tracing build")
    spec = ModuleSpec("_etio_hook", None, origin=settings.directory + "/_etio_hook.so")
    return _imp.create_dynamic(spec)


def connect(tracer: Tracer, settings: Settings, catalog: Catalog) -> Tracer:
    if sys.version_info >= (3, 12):
        monitor(tracer, settings, catalog)
    elif tracer.start(catalog.classify, *settings.limits) and tracer.take_trace_slot():
        after_import("threading", lambda threading: trace_new_threads(threading.Thread, tracer))
    else:
        raise RuntimeError("its trace function was not found")
    return tracer


def trace_new_threads(thread_class: Any, tracer: Tracer) -> None:
    """Attaches the tracer to each new thread. This avoids `threading.settrace`, which holds only
    one function and is needed by coverage.py."""
    bootstrap = thread_class._bootstrap_inner

    def traced_bootstrap(thread: object) -> None:
        tracer.attach_thread()
        bootstrap(thread)

    thread_class._bootstrap_inner = traced_bootstrap


if sys.version_info >= (3, 12):

    def monitor(tracer: Tracer, settings: Settings, catalog: Catalog) -> None:
        monitoring = sys.monitoring
        events = monitoring.events
        tool = next(tool for tool in TOOL_IDS if monitoring.get_tool(tool) is None)

        def classify(code: CodeType) -> int:
            kind = catalog.classify(code)
            if kind:
                monitoring.set_local_events(tool, code, events.LINE)
            return kind

        if not tracer.start(classify, *settings.limits):
            raise RuntimeError("its code objects cannot hold extra data")
        entries = (events.PY_START, events.PY_RESUME, events.PY_THROW)
        exits = (events.PY_RETURN, events.PY_YIELD, events.PY_UNWIND)
        monitoring.use_tool_id(tool, "etio")
        monitoring.register_callback(tool, events.LINE, tracer.on_line)
        for event in entries:
            monitoring.register_callback(tool, event, tracer.on_enter)
        for event in exits:
            monitoring.register_callback(tool, event, tracer.on_leave)
        monitoring.set_events(tool, sum(entries + exits))
