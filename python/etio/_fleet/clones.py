"""The cache of clones. It has a size limit, and all workers that see its directory share it."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from .._native import cache_dir
from .git import Git
from .limits import size_of
from .locks import EXCLUSIVE, EXCLUSIVE_NO_WAIT, SHARED, locked
from .plan import CacheOptions, Failure, Source, file_name

# This file in each clone contains the clone's size. Its modification time is that of the last use.
_SIZE_FILE = "etio-size"


class CloneCache:
    def __init__(self, cache: CacheOptions) -> None:
        self._cache = cache
        self._directory = Path(cache.directory or cache_dir("clones"))
        (self._directory / "locks").mkdir(parents=True, exist_ok=True)

    @contextlib.contextmanager
    def use(self, git: Git, commit: str | None) -> Iterator[Path]:
        """Yields a clone, which cannot be evicted meanwhile.

        The clone has `commit` if the server has it. Without a commit, the clone is up to date.
        """
        clone = self._path_of(git.source)
        with locked(self._lock(clone, "use"), SHARED):
            if not self._cache.is_offline:
                with locked(self._lock(clone, "write"), EXCLUSIVE):
                    self._clone_or_fetch(git, clone, commit)
            if not clone.exists():
                raise Failure("missing", f"{self._directory} has no clone of it; run --clone-only")
            (clone / _SIZE_FILE).touch()
            yield clone

    def discard(self, source: Source) -> None:
        """Removes an unreadable clone, unless --offline would prevent cloning it again."""
        if not self._cache.is_offline:
            self._evict(self._path_of(source))

    def _path_of(self, source: Source) -> Path:
        return self._directory / f"{file_name(source.location)}.git"

    def _clone_or_fetch(self, git: Git, clone: Path, commit: str | None) -> None:
        is_new = not clone.exists()
        if is_new:
            temporary = clone.with_suffix(".draft")
            try:
                shutil.rmtree(temporary, ignore_errors=True)
                git.clone(temporary)
                (temporary / _SIZE_FILE).touch()
                temporary.rename(clone)
            finally:
                shutil.rmtree(temporary, ignore_errors=True)
        elif commit and git.find(clone, commit):
            return
        else:
            git.fetch(clone, None)
            git.follow_head(clone)
        if commit and not git.find(clone, commit):
            with contextlib.suppress(Failure):
                git.fetch(clone, commit)
        (clone / _SIZE_FILE).write_text(str(size_of(clone)))
        if self._make_room() > 0 and self._cache.clone_only and is_new:
            _remove(clone)
            raise Failure("disk", f"{self._directory} is full; raise --cache-size")

    def _make_room(self) -> int:
        """Evicts the least recently used clones that are not in use.

        Returns the number of bytes by which the cache still exceeds its limit.
        """
        clones = []
        for size_file in self._directory.glob(f"*.git/{_SIZE_FILE}"):
            with contextlib.suppress(OSError, ValueError):
                clones.append(
                    (size_file.stat().st_mtime, int(size_file.read_text()), size_file.parent)
                )
        # A worker that was killed may have left an unfinished clone.
        for unfinished in self._directory.glob("*.draft"):
            self._evict(unfinished)
        excess = sum(size for _, size, _ in clones) - self._cache.size
        for _, size, clone in sorted(clones):
            if excess > 0 and not self._cache.clone_only and self._evict(clone):
                excess -= size
        return excess

    def _evict(self, clone: Path) -> bool:
        with (
            contextlib.suppress(BlockingIOError),
            locked(self._lock(clone, "use"), EXCLUSIVE_NO_WAIT),
        ):
            _remove(clone)
            return True
        return False

    def _lock(self, clone: Path, purpose: str) -> Path:
        return self._directory / "locks" / f"{clone.stem}.{purpose}"


def _remove(clone: Path) -> None:
    # The clone is renamed first, so that a half-deleted one is never mistaken for a valid one.
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(clone.rename(clone.with_suffix(".draft")))
