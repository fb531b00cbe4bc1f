//! Moves a command from the user's tree to a checkout of it.
//!
//! Paths into the project, in arguments and in the environment, must follow. Paths into a virtual
//! environment or out of the project must not, since the checkout has neither, unless there is a
//! stand-in for them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Checkout;
use crate::paths::{prepend, without_dots};

/// What may stand before or after a path within one word.
const SEPARATORS: &[u8] = b":=;,'\" ";

pub(crate) struct Relocation<'a> {
    /// The user's working folder, at or below `root`.
    pub(crate) folder: &'a Path,
    pub(crate) root: &'a Path,
    pub(crate) checkout: &'a Checkout,
}

impl Relocation<'_> {
    pub(crate) fn command(&self, words: &[OsString]) -> Command {
        let mut words = words.iter().map(|word| self.word(word));
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words);
        for (name, value) in env::vars_os() {
            if name.as_bytes().starts_with(b"GIT_") && self.word(&value) != value {
                // Inside a git hook these point at the user's index and refs.
                command.env_remove(name);
            } else if name.as_bytes().ends_with(b"PATH") {
                let entries = value.as_bytes().split(|&byte| byte == b':');
                let moved = entries.map(|entry| self.word(OsStr::from_bytes(entry)).into_vec());
                command.env(name, OsString::from_vec(Vec::from_iter(moved).join(&b':')));
            } else {
                command.env(name, self.absolute_paths(&value));
            }
        }
        for (name, value) in &self.checkout.variables {
            command.env(name, self.absolute_paths(value));
        }
        for folder in &self.checkout.programs {
            prepend(&mut command, "PATH", folder);
        }
        let inner = self.folder.strip_prefix(self.root).unwrap_or(Path::new(""));
        let folder: PathBuf = self.checkout.root.join(inner).components().collect();
        // An older revision may lack it. If it cannot be made, starting the command says so.
        let _ = std::fs::create_dir_all(&folder);
        command.env("PWD", &folder).current_dir(folder);
        command
    }

    fn word(&self, word: &OsStr) -> OsString {
        let path = without_dots(&self.folder.join(word));
        let is_relative_path = word.as_bytes().contains(&b'/') && Path::new(word).is_relative();
        if is_relative_path && path.exists() && !self.is_copied(&path) {
            self.checkout.stand_in_for(&path).into()
        } else {
            self.absolute_paths(word)
        }
    }

    fn absolute_paths(&self, text: &OsStr) -> OsString {
        let (mut rest, mut moved) = (text.as_bytes(), Vec::new());
        while let [first, tail @ ..] = rest {
            let may_begin = moved.last().is_none_or(|byte| SEPARATORS.contains(byte));
            match self.moved_start(rest).filter(|_| may_begin) {
                Some((start, below)) => {
                    moved.extend(start.as_os_str().as_bytes());
                    rest = below;
                }
                None => {
                    moved.push(*first);
                    rest = tail;
                }
            }
        }
        OsString::from_vec(moved)
    }

    /// If the text begins with a path that moves: the new start of that, and the rest of the text.
    fn moved_start<'t>(&self, text: &'t [u8]) -> Option<(&Path, &'t [u8])> {
        let below = |start: &Path| {
            let below = text.strip_prefix(start.as_os_str().as_bytes())?;
            below
                .first()
                .is_none_or(|next| *next == b'/' || SEPARATORS.contains(next))
                .then_some(below)
        };
        let mut stand_ins = self.checkout.stand_ins.iter();
        stand_ins.find_map(|(own, copy)| Some((&**copy, below(own)?))).or_else(|| {
            let below = below(self.root)?;
            let length = below.iter().take_while(|byte| !SEPARATORS.contains(byte)).count();
            let path = Path::new(OsStr::from_bytes(&text[..text.len() - below.len() + length]));
            self.is_copied(&without_dots(path)).then_some((&self.checkout.root, below))
        })
    }

    fn is_copied(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().take_while(|&folder| folder != self.root);
        path.starts_with(self.root) && !folders.any(etio_process::is_environment)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use etio_process::ScratchDir;

    use super::*;

    #[test]
    fn paths_into_the_project_move_and_others_stay() {
        let scratch = ScratchDir::new().unwrap();
        let root = scratch.path().join("app");
        for folder in ["app/.venv/bin", "app/tests", "tools"] {
            fs::create_dir_all(scratch.path().join(folder)).unwrap();
        }
        fs::write(root.join(".venv/pyvenv.cfg"), "").unwrap();
        let checkout = Checkout {
            root: "/copy".into(),
            began: std::time::UNIX_EPOCH,
            stand_ins: vec![("/envs/app".into(), "/private".into())],
            programs: vec![],
            variables: vec![],
        };
        let relocation = Relocation { folder: &root, root: &root, checkout: &checkout };
        let home = scratch.path().to_str().unwrap();
        for (word, expected) in [
            ("~/app", "/copy"),
            ("~/app/tests/t.py::test_a", "/copy/tests/t.py::test_a"),
            ("--rootdir=~/app", "--rootdir=/copy"),
            ("cd ~/app && ~/app/.venv/bin/pytest", "cd /copy && ~/app/.venv/bin/pytest"),
            ("~/app2/src", "~/app2/src"),
            ("/envs/app/bin/pip:/envs/app2/bin", "/private/bin/pip:/envs/app2/bin"),
            ("tests/", "tests/"),
            (".venv/bin", "~/app/.venv/bin"),
            ("../tools", "~/tools"),
        ] {
            let moved = relocation.word(word.replace('~', home).as_ref());
            assert_eq!(moved.to_str().unwrap().replace(home, "~"), expected);
        }
    }
}
