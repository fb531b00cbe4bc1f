//! Creates an empty repository that behaves like the user's, with their objects, refs and settings.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::command::Git;
use crate::{GitError, Id, WorkTree};

const COPIED_FILES: [&str; 5] =
    ["info/attributes", "info/exclude", "info/grafts", "info/sparse-checkout", "shallow"];
/// Settings with these prefixes describe the user's own directories, or would fetch objects into
/// them.
const SKIPPED_SETTINGS: [&str; 10] = [
    "core.bare",
    "core.fsmonitor",
    "core.repositoryformatversion",
    "core.splitindex",
    "core.worktree",
    "extensions.",
    "include.",
    "includeif.",
    "index.sparse",
    "safe.",
];
/// The subdirectories of a git directory that hold the state of its working tree and its refs.
const UNSHARED_DIRS: [&str; 10] = [
    "branches",
    "hooks",
    "info",
    "logs",
    "rebase-apply",
    "rebase-merge",
    "refs",
    "reftable",
    "sequencer",
    "worktrees",
];
/// The same limit as in git.
const MAX_ALTERNATE_DEPTH: usize = 5;

/// Creates the replica in `root`. It borrows the objects of `git_dirs`.
pub(crate) fn create(
    user: &WorkTree,
    root: &Path,
    git_dirs: &[PathBuf],
    head: Id,
) -> Result<Git, GitError> {
    fs::create_dir(root)?;
    let git = Git::at(root);
    let replica_git_dir = root.join(".git");
    git.run(&["init", "-q", "--template=", &format!("--object-format={}", head.0.kind())])?;
    let stores = object_stores(git_dirs);
    let stores = Vec::from_iter(stores.iter().map(|store| store.as_os_str().as_bytes()));
    fs::write(replica_git_dir.join("objects/info/alternates"), stores.join(&b'\n'))?;
    let refs = user.git.run(&["for-each-ref", "--format=%(objectname) %(refname)"])?;
    fs::write(replica_git_dir.join("packed-refs"), refs.bytes())?;
    fs::create_dir_all(replica_git_dir.join("info"))?;
    for name in COPIED_FILES {
        let original = user.git_path(name)?;
        if original.exists() {
            fs::copy(original, replica_git_dir.join(name))?;
        }
    }
    // The settings go into an included file, which git reads and gix does not.
    let settings = user.git.run(&["config", "-z", "--list", "--show-scope"])?;
    let fields = Vec::from_iter(settings.paths().map(|field| field.as_os_str().as_bytes()));
    // Settings with the scope `command` come from etio's own command line.
    let entries = fields.chunks_exact(2).filter(|it| it[0] != b"command").map(|it| it[1]);
    fs::write(
        replica_git_dir.join("user-config"),
        Vec::from_iter(entries.filter_map(as_config)).concat(),
    )?;
    git.run(&["config", "include.path", "user-config"])?;
    Ok(git)
}

/// The directories in `git_dirs` that the replica and its configured programs need to read.
pub(crate) fn borrowed_dirs(git_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let entries = git_dirs.iter().flat_map(fs::read_dir).flatten().flatten();
    let dirs = entries.map(|entry| entry.path()).filter(|path| path.is_dir());
    let shared = dirs.filter(|dir| !UNSHARED_DIRS.iter().any(|name| dir.ends_with(name)));
    shared.chain(object_stores(git_dirs)).collect()
}

/// The object directories, with their own alternates listed too. In a sandbox the replica's list of
/// alternates hides the user's list, so git could not follow them itself.
fn object_stores(git_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let mut stores = Vec::new();
    let mut next = Vec::from_iter(git_dirs.iter().map(|dir| dir.join("objects")));
    for _ in 0..=MAX_ALTERNATE_DEPTH {
        for store in std::mem::take(&mut next).into_iter().flat_map(fs::canonicalize) {
            if !stores.contains(&store) {
                let list = fs::read(store.join("info/alternates")).unwrap_or_default();
                let lines = list.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
                next.extend(lines.map(|line| store.join(OsStr::from_bytes(line))));
                stores.push(store);
            }
        }
    }
    stores
}

/// Turns an entry of `git config -z --list` into the lines of a file.
fn as_config(entry: &[u8]) -> Option<Vec<u8>> {
    let mut parts = entry.splitn(2, |&byte| byte == b'\n');
    let key = parts.next()?;
    let value = parts.next();
    if SKIPPED_SETTINGS.iter().any(|it| key.starts_with(it.as_bytes()))
        || key.ends_with(b".promisor")
    {
        return None;
    }
    let first_dot = key.iter().position(|&byte| byte == b'.')?;
    let last_dot = key.iter().rposition(|&byte| byte == b'.')?;
    let subsection = key.get(first_dot + 1..last_dot).map(|name| quoted(b" ", name));
    let section = &key[..first_dot];
    let name = &key[last_dot + 1..];
    let value = value.map(|value| quoted(b" = ", value));
    Some(
        [
            b"[",
            section,
            &subsection.unwrap_or_default(),
            b"]\n",
            name,
            &value.unwrap_or_default(),
            b"\n",
        ]
        .concat(),
    )
}

fn quoted(prefix: &[u8], text: &[u8]) -> Vec<u8> {
    let escaped = text.iter().flat_map(|&byte| match byte {
        b'\n' => b"\\n".to_vec(),
        b'"' | b'\\' => vec![b'\\', byte],
        _ => vec![byte],
    });
    [prefix, b"\"", &Vec::from_iter(escaped), b"\""].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_setting_is_written_as_git_reads_it() {
        for (entry, expected) in [
            ("core.autocrlf\ninput", Some("[core]\nautocrlf = \"input\"\n")),
            ("core.symlinks", Some("[core]\nsymlinks\n")),
            (
                "url.a.b/\".insteadof\nx\\\ny",
                Some("[url \"a.b/\\\"\"]\ninsteadof = \"x\\\\\\ny\"\n"),
            ),
            ("core.worktree\n/home/user/project", None),
            ("remote.origin.promisor\ntrue", None),
        ] {
            assert_eq!(as_config(entry.as_bytes()).as_deref(), expected.map(str::as_bytes));
        }
    }
}
