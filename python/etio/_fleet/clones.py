"""The bounded cache of clones, which the workers of a machine or a file system share."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from .._native import cache_dir
from .caps import size_of
from .git import Git
from .locks import ALONE, ALONE_OR_FAIL, SHARED, locked
from .plan import Cache, Failure, Source, file_name

# It holds a clone's size, and its own time is that of the last use.
_LABEL = "etio-size"


class Clones:
    def __init__(self, cache: Cache) -> None:
        self._cache, self._directory = cache, Path(cache.directory or cache_dir("clones"))
        (self._directory / "locks").mkdir(parents=True, exist_ok=True)

    @contextlib.contextmanager
    def holding(self, git: Git, commit: str | None) -> Iterator[Path]:
        """A clone that has the commit if the server does, or else is up to date."""
        clone = self._place_of(git.source)
        with locked(self._lock(clone, "use"), SHARED):
            if not self._cache.is_offline:
                with locked(self._lock(clone, "write"), ALONE):
                    self._bring(git, clone, commit)
            if not clone.exists():
                raise Failure("missing", f"{self._directory} has no clone of it; run --clone-only")
            (clone / _LABEL).touch()
            yield clone

    def distrust(self, source: Source) -> None:
        """After it could not be read. The next attempt clones anew, where it may."""
        if not self._cache.is_offline:
            self._evict(self._place_of(source))

    def _place_of(self, source: Source) -> Path:
        return self._directory / f"{file_name(source.place)}.git"

    def _bring(self, git: Git, clone: Path, commit: str | None) -> None:
        is_new = not clone.exists()
        if is_new:
            draft = clone.with_suffix(".draft")
            try:
                shutil.rmtree(draft, ignore_errors=True)
                git.clone(draft)
                (draft / _LABEL).touch()
                draft.rename(clone)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
        elif commit and git.find(clone, commit):
            return
        else:
            git.fetch(clone, None)
            git.follow_head(clone)
        if commit and not git.find(clone, commit):
            with contextlib.suppress(Failure):
                git.fetch(clone, commit)
        (clone / _LABEL).write_text(str(size_of(clone)))
        if self._make_room() > 0 and self._cache.only_fills and is_new:
            _remove(clone)
            raise Failure("disk", f"{self._directory} is full; raise --cache-size")

    def _make_room(self) -> int:
        """Gives the bytes that are still too many. What is in use stays."""
        clones = []
        for label in self._directory.glob(f"*.git/{_LABEL}"):
            with contextlib.suppress(OSError, ValueError):
                clones.append((label.stat().st_mtime, int(label.read_text()), label.parent))
        for left_by_the_dead in self._directory.glob("*.draft"):
            self._evict(left_by_the_dead)
        excess = sum(size for _, size, _ in clones) - self._cache.size
        for _, size, clone in sorted(clones):
            if excess > 0 and not self._cache.only_fills and self._evict(clone):
                excess -= size
        return excess

    def _evict(self, clone: Path) -> bool:
        with contextlib.suppress(BlockingIOError), locked(self._lock(clone, "use"), ALONE_OR_FAIL):
            _remove(clone)
            return True
        return False

    def _lock(self, clone: Path, purpose: str) -> Path:
        return self._directory / "locks" / f"{clone.stem}.{purpose}"


def _remove(clone: Path) -> None:
    # Half a clone must not keep a clone's name.
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(clone.rename(clone.with_suffix(".draft")))
