"""The calls of git that a worker makes. None prompts, or runs a repository's programs."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import urllib.parse
from pathlib import Path

from .caps import Allowance
from .plan import Failure, Pin, Source

_SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=0"]
_VARIABLES = {
    "GCM_INTERACTIVE": "never",
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_ASKPASS": "",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
}
# The prefixes of the only GIT_* variables that git inherits. They say how the user reads a
# repository and reaches a server. Many of the others name a place to write.
_INHERITED = (
    "GIT_CONFIG_",
    "GIT_EXEC_PATH",
    "GIT_GRAFT_FILE",
    "GIT_HTTP_",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_PROXY_",
    "GIT_REPLACE_REF_BASE",
    "GIT_SSH",
    "GIT_SSL_",
)
# Through the environment, credentials reach neither the list of processes nor the clone's settings.
_HELPER = r"""!f() { printf 'username=%s\npassword=%s\n' "$ETIO_USER" "$ETIO_PASSWORD"; }; f"""


class Git:
    """At work on one source."""

    def __init__(self, source: Source, allowance: Allowance) -> None:
        self.source, self._allowance = source, allowance
        self._settings = list(_SETTINGS)
        self._variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(_INHERITED)
        }
        self._variables |= _VARIABLES
        self._secrets: list[str] = []
        if source.credentials:
            user, _, password = map(urllib.parse.unquote, source.credentials.partition(":"))
            self._variables |= {"ETIO_USER": user, "ETIO_PASSWORD": password}
            self._secrets = [password or user]
            server = "/".join(source.place.split("/")[:3])
            self._settings += ["credential.helper=", f"credential.{server}.helper={_HELPER}"]

    def open(self, directory: Path) -> Path:
        """The git directory of a repository that is `directory` itself, and not one around it."""
        if not directory.is_dir():
            raise Failure("missing", f"there is no directory {directory}")
        self._variables["GIT_CEILING_DIRECTORIES"] = str(directory.resolve().parent)
        return Path(self._run("-C", str(directory), "rev-parse", "--absolute-git-dir"))

    def clone(self, directory: Path) -> None:
        words = ["clone", "-q", "--bare", "--template=", "--", self.source.place, str(directory)]
        self._run(*words, kind="clone", fills=directory)

    def fetch(self, directory: Path, commit: str | None) -> None:
        """Brings every branch and tag, or else a commit that none of them reaches."""
        wanted = [commit] if commit else ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
        words = ["fetch", "-q", "--prune", "--", self.source.place, *wanted]
        self._run(f"--git-dir={directory}", *words, kind="clone", fills=directory)

    def follow_head(self, directory: Path) -> None:
        """The server's default branch may have changed."""
        at, words = (
            f"--git-dir={directory}",
            ["ls-remote", "--symref", "--", self.source.place, "HEAD"],
        )
        match self._run(at, *words, kind="clone").split():
            case ["ref:", branch, *_]:
                self._run(at, "symbolic-ref", "--", "HEAD", branch)
            case [commit, *_]:
                self._run(at, "update-ref", "--no-deref", "--", "HEAD", commit)

    def find(self, directory: Path, revision: str) -> str | None:
        try:
            return self._run(
                f"--git-dir={directory}", "rev-parse", "--verify", revision + "^{commit}"
            )
        except Failure as failure:
            if failure.kind != "unreadable":
                raise
            return None

    def pin(self, directory: Path, wanted: str | None) -> Pin:
        commit, at = self.find(directory, wanted or "HEAD"), f"--git-dir={directory}"
        if commit:
            roots = self._run(at, "rev-list", "--max-parents=0", commit).split()
            return Pin(commit, int(self._run(at, "rev-list", "--count", commit)), roots)
        if not self._run(at, "rev-list", "-1", "--all"):
            raise Failure("empty", "it has no commits")
        if wanted:
            raise Failure("missing", f"it has no commit {wanted}")
        raise Failure("unreadable", "its HEAD names no commit; give it a `commit` in the list")

    def seen_at(self, directory: Path, commit: str) -> Path:
        """The repository, or a view of it whose HEAD is the commit."""
        if self.find(directory, "HEAD") == commit:
            # Not the git directory of a work tree, which safe.directory does not cover.
            return directory if self.source.is_url else Path(self.source.place)
        if not self.find(directory, commit):
            raise Failure("missing", f"it has no commit {commit}")
        view = self._allowance.scratch / "view.git"
        # Git has accepted this repository already, but `clone` checks it again by another path.
        trust = ["-c", f"safe.directory={directory}"]
        server = shlex.join(["git", *trust, "upload-pack"])
        options = ["-q", "--mirror", "--shared", "--template=", f"--upload-pack={server}"]
        self._run(*trust, "clone", *options, "--", str(directory), str(view))
        self._run(f"--git-dir={view}", "update-ref", "HEAD", commit)
        self._copy_replacements(directory, view)
        self._copy_remotes(directory, view)
        return view

    def _copy_replacements(self, directory: Path, view: Path) -> None:
        """A mirror has the replace refs, but neither their setting nor the grafts."""
        at, key = f"--git-dir={directory}", "core.useReplaceRefs"
        value = self._run(at, "config", "--type=bool", "--default=true", key)
        self._run(f"--git-dir={view}", "config", key, value)
        grafts = self._run(at, "rev-parse", "--git-path", "info/grafts")
        (view / "info").mkdir(exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(grafts, view / "info" / "grafts")

    def _copy_remotes(self, directory: Path, view: Path) -> None:
        """They tell links to the project's own issues from others."""
        for number, name in enumerate(self._run(f"--git-dir={directory}", "remote").splitlines()):
            url = self._run(f"--git-dir={directory}", "remote", "get-url", "--", name)
            # Credentials must not reach the list of processes.
            url = re.sub(r"(?<=://)[^/]*@", "", url)
            self._run(f"--git-dir={view}", "config", "--", f"remote.source{number}.url", url)

    def _run(self, *words: str, kind: str = "unreadable", fills: Path | None = None) -> str:
        settings = [word for setting in self._settings for word in ("-c", setting)]
        ended = self._allowance.run(["git", *settings, *words], self._variables, fills)
        if ended.status == 0:
            return ended.output.strip()
        said = " ".join(line.removeprefix("fatal: ") for line in ended.errors.splitlines() if line)
        for secret in filter(None, self._secrets):
            said = said.replace(secret, "***")
        raise Failure(kind, said or f"git ended with {ended.status}")
