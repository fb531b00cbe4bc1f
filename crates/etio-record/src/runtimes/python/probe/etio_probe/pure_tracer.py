"""A tracer written in Python, for interpreters that cannot load the native one.

It is several times slower, keeps no crash journal, and before Python 3.12 cannot run together with
coverage.py. Its public methods also document the interface of the native tracer.
"""

from __future__ import annotations

import sys
from _thread import _local

from .catalog import INLINE, LIBRARY, LOAD
from .events import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any, Callable


class Node:
    """A node of the calling context tree: a function, reached by one path of calls."""

    def __init__(self, index: int, parent: Node | None, function: int, is_callback: bool) -> None:
        self.index = index
        self.parent = parent
        self.function = function
        self.is_callback = is_callback
        self.count = 0
        self.children: dict[tuple[int, bool], Node] = {}
        # For a recursive call, further calls are counted under the ancestor with the same function,
        # so that recursion does not grow the tree.
        ancestor = parent
        while ancestor and ancestor.function != function:
            ancestor = ancestor.parent
        self.context: Node = ancestor or self


class Segment:
    """The lines and the calling context tree of one part of a run, such as a test or an import."""

    def __init__(self, max_contexts: int, single_calls: int) -> None:
        self.root = Node(0, None, -1, False)
        self.nodes: list[Node] = []
        self.lines: set[tuple[int, int]] = set()
        self._max_nodes = max_contexts + single_calls
        self._single_calls = single_calls

    def call(self, parent: Node, function: int, is_callback: bool) -> Node:
        """Counts a call, and returns the context in which the callee runs."""
        if len(self.nodes) < self._single_calls:
            single = Node(len(self.nodes) + 1, parent, function, is_callback)
            single.count = 1
            self.nodes.append(single)
            return single
        node = parent.children.get((function, is_callback))
        if node is None:
            if len(self.nodes) >= self._max_nodes and parent is not self.root:
                return self.call(self.root, function, False)
            node = Node(len(self.nodes) + 1, parent, function, is_callback)
            self.nodes.append(node)
            parent.children[function, is_callback] = node
        node.count += 1
        return node.context

    def to_json(self) -> str:
        def packed(index: int, node: Node) -> tuple[int, int, int, int]:
            parent_distance = index - node.parent.index if node.parent and node.parent.index else 0
            return parent_distance, node.function, node.count, int(node.is_callback)

        calls = [packed(index, node) for index, node in enumerate(self.nodes[:], 1)]
        return encode({"lines": list(self.lines), "calls": calls})


class Stack(_local):
    def __init__(self) -> None:
        self.frames: list[tuple[CodeType, int, Segment | None, Node | None]] = []


class PureTracer:
    def __init__(self) -> None:
        self._classify: Callable[[CodeType], int] | None = None
        self._limits = (0, 0)
        # Keyed by `id`, because code objects from two files can compare equal. Keeping a reference
        # to the code prevents its id from being reused.
        self._classified: dict[int, tuple[int, CodeType]] = {}
        self._open: list[Segment] = []
        self._loads: list[str] = []
        self._stack = Stack()
        self._line_counts: dict[tuple[int, int], int] | None = None

    def start(self, classify: Callable[[CodeType], int], contexts: int, single_calls: int) -> bool:
        self._classify = classify
        self._limits = (contexts, single_calls)
        return True

    def stop(self) -> None:
        """Stops classifying new code, because the interpreter is about to tear down its modules."""
        self._classify = None

    def take_trace_slot(self) -> bool:
        """Starts tracing on Python versions that have no `sys.monitoring`."""
        self.attach_thread()
        return True

    def attach_thread(self) -> None:
        if not hasattr(sys, "monitoring") and sys.gettrace() is None:
            sys.settrace(self._trace)

    def suspend_thread(self, is_own_code: Callable[[CodeType], bool]) -> None:
        """Pauses tracing until project code is executed. Only the native tracer can detect that
        moment, so this one keeps tracing."""

    def keep_journal(self, path: bytes) -> None:
        """The native tracer also writes each test's lines to this file, which survives a crash."""

    def forked(self) -> None:
        """Drops the data inherited from the parent process, which reports it."""
        self._open = []
        self._loads = []
        if self._line_counts:
            self._line_counts = {}

    def begin(self) -> Segment:
        """Opens a segment. The events of all threads go to the most recently opened segment."""
        segment = Segment(*self._limits)
        self._open.append(segment)
        return segment

    def end(self, segment: Segment) -> str:
        """Closes the segment, and returns its lines and calls as JSON."""
        if segment in self._open:
            self._open.remove(segment)
        return segment.to_json()

    def take_loads(self) -> str:
        """The function id and trace of each module imported since the last call, as JSON."""
        loads = self._loads
        self._loads = []
        return "[" + ",".join(loads) + "]"

    def take_line_counts(self) -> str:
        """How often each line ran since the last call, as JSON. The first call starts counting."""
        counts = self._line_counts or {}
        self._line_counts = {}
        return encode([(*location, count) for location, count in list(counts.items())])

    def on_enter(self, code: CodeType, *_: object) -> None:
        known = self._classified.get(id(code))
        if known is None:
            known = (self._classify(code) if self._classify else LIBRARY, code)
            self._classified[id(code)] = known
        kind = known[0]
        function = kind >> 2
        role = kind & 3
        frames = self._stack.frames
        _code, caller_kind, segment, context = frames[-1] if frames else (code, LIBRARY, None, None)
        if role == LOAD:
            self.begin()
        if kind != LIBRARY and self._open:
            current = self._open[-1]
            if segment is not current or context is None:
                segment = current
                context = current.root
            if role != INLINE or context.function != function:
                is_callback = caller_kind == LIBRARY and context is not current.root
                context = current.call(context, function, is_callback)
        frames.append((code, kind, segment, context))

    def on_leave(self, code: CodeType, *_: object) -> None:
        frames = self._stack.frames
        depth = len(frames) - 1
        while depth >= 0 and frames[depth][0] is not code:
            depth -= 1
        while 0 <= depth < len(frames):
            _code, kind, segment, _context = frames.pop()
            if kind & 3 == LOAD and segment:
                self._loads.append(f"[{kind >> 2},{self.end(segment)}]")

    def on_line(self, code: CodeType, line: int) -> None:
        kind = self._classified.get(id(code), (LIBRARY,))[0]
        if kind != LIBRARY and line and self._open:
            location = (kind >> 2, line)
            counts = self._line_counts
            self._open[-1].lines.add(location)
            if counts is not None:
                counts[location] = counts.get(location, 0) + 1

    def _trace(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            self.on_line(frame.f_code, frame.f_lineno)
        elif event == "call":
            self.on_enter(frame.f_code)
        elif event == "return":
            self.on_leave(frame.f_code)
        return self._trace


class NullTracer(PureTracer):
    """A tracer that records nothing, for runs in which only the test outcomes matter."""

    def attach_thread(self) -> None:
        pass
