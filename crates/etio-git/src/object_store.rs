//! Writes files and trees into a scratch repository.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gix::bstr::BStr;
use gix::object::tree::EntryKind;

use crate::{File, GitError, Id, Repository};

/// Only a [`crate::Scratch`] has one, so the user's repository is never written to.
pub struct ObjectStore {
    repository: Repository,
}

impl ObjectStore {
    pub(crate) fn new(repository: Repository) -> Self {
        Self { repository }
    }

    /// Another handle on the same objects. It must not outlive their scratch repository.
    pub fn reopen(&self) -> Result<Self, GitError> {
        self.repository.reopen().map(Self::new)
    }

    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    pub fn store(&self, content: &[u8]) -> Result<Id, GitError> {
        Ok(Id(self.repository.objects.write_blob(content).map_err(GitError::objects)?.detach()))
    }

    /// A tree like `tree`, with the files of a submodule's commit in place of the link to it.
    pub fn fill_submodule(&self, tree: Id, link: &File) -> Result<Id, GitError> {
        let files = self.repository.commit(link.content)?.tree;
        self.edit(tree, &[], &[&File { kind: EntryKind::Tree, ..link.with_content(files) }])
    }

    /// Fills in all submodules, at any depth. Also returns those whose commits are not available.
    pub(crate) fn fill_submodules(&self, mut tree: Id) -> Result<(Id, Vec<File>), GitError> {
        let mut missing = Vec::new();
        loop {
            let mut links = self.repository.files(tree)?;
            links.retain(|file| file.is_submodule() && !missing.contains(file));
            if links.is_empty() {
                return Ok((tree, missing));
            }
            for link in links {
                match self.repository.commit(link.content) {
                    Ok(_) => tree = self.fill_submodule(tree, &link)?,
                    Err(_) => missing.push(link),
                }
            }
        }
    }

    /// A copy of `tree` in which `removed` are deleted and then `added` are written.
    pub fn edit(&self, tree: Id, removed: &[&File], added: &[&File]) -> Result<Id, GitError> {
        let mut editor = self.repository.objects.edit_tree(tree.0).map_err(GitError::objects)?;
        for file in removed {
            editor.remove(bytes(&file.path)).map_err(GitError::objects)?;
        }
        for file in added {
            editor
                .upsert(bytes(&file.path), file.kind, file.content.0)
                .map_err(GitError::objects)?;
        }
        Ok(Id(editor.write().map_err(GitError::objects)?.detach()))
    }
}

fn bytes(path: &Path) -> &BStr {
    path.as_os_str().as_bytes().into()
}
