"""The git commands that a worker runs. None of them prompts, or runs a repository's hooks."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import urllib.parse
from pathlib import Path

from .limits import LimitedRunner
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
# Git inherits only the GIT_* variables with these prefixes, which configure how to read a
# repository and reach a server. Many of the other variables would make git write somewhere.
_INHERITED_PREFIXES = (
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
# This credential helper reads the environment, so that credentials appear neither in the process
# list nor in the configuration of the clone.
_CREDENTIAL_HELPER = (
    r"""!f() { printf 'username=%s\npassword=%s\n' "$ETIO_USER" "$ETIO_PASSWORD"; }; f"""
)


class Git:
    """Runs git for one repository of the list."""

    def __init__(self, source: Source, runner: LimitedRunner) -> None:
        self.source = source
        self._runner = runner
        self._settings = list(_SETTINGS)
        self._variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(_INHERITED_PREFIXES)
        }
        self._variables |= _VARIABLES
        self._secrets: list[str] = []
        if source.credentials:
            user, _, password = map(urllib.parse.unquote, source.credentials.partition(":"))
            self._variables |= {"ETIO_USER": user, "ETIO_PASSWORD": password}
            self._secrets = [password or user]
            server = "/".join(source.location.split("/")[:3])
            self._settings += [
                "credential.helper=",
                f"credential.{server}.helper={_CREDENTIAL_HELPER}",
            ]

    def open(self, directory: Path) -> Path:
        """Returns the git directory of `directory`. A repository further up does not count."""
        if not directory.is_dir():
            raise Failure("missing", f"there is no directory {directory}")
        self._variables["GIT_CEILING_DIRECTORIES"] = str(directory.resolve().parent)
        return Path(self._run("-C", str(directory), "rev-parse", "--absolute-git-dir"))

    def clone(self, directory: Path) -> None:
        args = ["clone", "-q", "--bare", "--template=", "--", self.source.location, str(directory)]
        self._run(*args, kind="clone", output_dir=directory)

    def fetch(self, directory: Path, commit: str | None) -> None:
        """Fetches all branches and tags, or else one commit that is not reachable from them."""
        wanted = [commit] if commit else ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
        args = ["fetch", "-q", "--prune", "--", self.source.location, *wanted]
        self._run(f"--git-dir={directory}", *args, kind="clone", output_dir=directory)

    def follow_head(self, directory: Path) -> None:
        """Points HEAD to the server's default branch, which may have changed."""
        git_dir = f"--git-dir={directory}"
        args = ["ls-remote", "--symref", "--", self.source.location, "HEAD"]
        match self._run(git_dir, *args, kind="clone").split():
            case ["ref:", branch, *_]:
                self._run(git_dir, "symbolic-ref", "--", "HEAD", branch)
            case [commit, *_]:
                self._run(git_dir, "update-ref", "--no-deref", "--", "HEAD", commit)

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
        commit = self.find(directory, wanted or "HEAD")
        git_dir = f"--git-dir={directory}"
        if commit:
            roots = self._run(git_dir, "rev-list", "--max-parents=0", commit).split()
            return Pin(commit, int(self._run(git_dir, "rev-list", "--count", commit)), roots)
        if not self._run(git_dir, "rev-list", "-1", "--all"):
            raise Failure("empty", "it has no commits")
        if wanted:
            raise Failure("missing", f"it has no commit {wanted}")
        raise Failure("unreadable", "its HEAD names no commit; give it a `commit` in the list")

    def at_commit(self, directory: Path, commit: str) -> Path:
        """Returns a repository whose HEAD is `commit`: the original, or a temporary mirror."""
        if self.find(directory, "HEAD") == commit:
            # For a local repository this is the working tree, because the user's safe.directory
            # setting does not cover its git directory.
            return directory if self.source.is_url else Path(self.source.location)
        if not self.find(directory, commit):
            raise Failure("missing", f"it has no commit {commit}")
        mirror = self._runner.scratch / "view.git"
        # Git has accepted this repository already, but `clone` checks it again by another path.
        trust = ["-c", f"safe.directory={directory}"]
        server = shlex.join(["git", *trust, "upload-pack"])
        options = ["-q", "--mirror", "--shared", "--template=", f"--upload-pack={server}"]
        self._run(*trust, "clone", *options, "--", str(directory), str(mirror))
        self._run(f"--git-dir={mirror}", "update-ref", "HEAD", commit)
        self._copy_replacements(directory, mirror)
        self._copy_remotes(directory, mirror)
        return mirror

    def _copy_replacements(self, directory: Path, mirror: Path) -> None:
        """A mirror gets the replace refs, but not the grafts or the setting that enables them."""
        git_dir = f"--git-dir={directory}"
        key = "core.useReplaceRefs"
        value = self._run(git_dir, "config", "--type=bool", "--default=true", key)
        self._run(f"--git-dir={mirror}", "config", key, value)
        grafts = self._run(git_dir, "rev-parse", "--git-path", "info/grafts")
        (mirror / "info").mkdir(exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(grafts, mirror / "info" / "grafts")

    def _copy_remotes(self, directory: Path, mirror: Path) -> None:
        """The analysis needs the remotes to recognise links to the project's own issues."""
        for number, name in enumerate(self._run(f"--git-dir={directory}", "remote").splitlines()):
            url = self._run(f"--git-dir={directory}", "remote", "get-url", "--", name)
            # Credentials must not appear in the process list.
            url = re.sub(r"(?<=://)[^/]*@", "", url)
            self._run(f"--git-dir={mirror}", "config", "--", f"remote.source{number}.url", url)

    def _run(self, *args: str, kind: str = "unreadable", output_dir: Path | None = None) -> str:
        settings = [word for setting in self._settings for word in ("-c", setting)]
        result = self._runner.run(["git", *settings, *args], self._variables, output_dir)
        if result.status == 0:
            return result.stdout.strip()
        message = " ".join(
            line.removeprefix("fatal: ") for line in result.stderr.splitlines() if line
        )
        for secret in filter(None, self._secrets):
            message = message.replace(secret, "***")
        raise Failure(kind, message or f"git exited with status {result.status}")
