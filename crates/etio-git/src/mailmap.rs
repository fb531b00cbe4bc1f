//! The names of authors as `.mailmap` corrects them.

use std::fs;

use gix::mailmap::{Snapshot, parse_ignore_errors};

use crate::command::Git;

/// Reads the same sources as git, in the same order. Like git, this skips a missing source.
pub(crate) fn read(git: &Git) -> Snapshot {
    let is_bare =
        git.run(&["rev-parse", "--is-bare-repository"]).is_ok_and(|it| it.word() == "true");
    let sources = [in_work_tree(git, is_bare), in_blob(git, is_bare), in_file(git)];
    let mut mailmap = Snapshot::default();
    for content in sources.into_iter().flatten() {
        mailmap.merge(parse_ignore_errors(&content));
    }
    mailmap
}

/// A symbolic link is not followed, since a commit could point it at any file.
fn in_work_tree(git: &Git, is_bare: bool) -> Option<Vec<u8>> {
    let path = git.dir.join(".mailmap");
    if is_bare || !path.symlink_metadata().ok()?.is_file() {
        return None;
    }
    fs::read(path).ok()
}

fn in_blob(git: &Git, is_bare: bool) -> Option<Vec<u8>> {
    let name = match git.run(&["config", "mailmap.blob"]) {
        Ok(name) => name.word().to_owned(),
        Err(_) if is_bare => "HEAD:.mailmap".into(),
        Err(_) => return None,
    };
    let content = git.run(&["cat-file".as_ref(), "blob".as_ref(), "--".as_ref(), &*name]).ok()?;
    Some(content.bytes().to_vec())
}

fn in_file(git: &Git) -> Option<Vec<u8>> {
    let path = git.run(&["config", "--type=path", "mailmap.file"]).ok()?;
    fs::read(git.dir.join(path.word())).ok()
}
