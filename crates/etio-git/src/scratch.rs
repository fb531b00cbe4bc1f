//! A repository for experiments, which borrows the user's objects and writes none of theirs.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use etio_process::ScratchDir;
use gix::bstr::BStr;

use crate::command::Git;
use crate::snapshot::{Uncommitted, snapshot, untracked_files};
use crate::support::{Disposable, Support, is_intact};
use crate::{Change, Commit, CommitSets, File, GitError, Id, Log, Repository, WorkTree};

pub struct Scratch {
    repository: Repository,
    user: WorkTree,
    today: Commit,
    untracked: BTreeSet<PathBuf>,
    /// Untracked, but not part of `today`.
    set_aside: Vec<PathBuf>,
    support: Option<Support>,
    checked_out: Option<Id>,
    sets: OnceCell<Option<CommitSets>>,
    _folder: ScratchDir,
}

/// What outlasts a checkout.
#[derive(Clone, Copy)]
pub enum Keep {
    /// All that git ignores, for a build that knows what is stale.
    Ignored,
    /// Each file for which this names a source that stays the same.
    Caches(fn(&Path) -> Option<PathBuf>),
}

impl Scratch {
    /// Takes a snapshot of the user's work tree. Nothing is checked out yet.
    pub fn of(user: &WorkTree) -> Result<Self, GitError> {
        Self::holding(user, Uncommitted::Everything)
    }

    /// As [`Self::of`], with only some of the user's changes.
    pub fn holding(user: &WorkTree, which: Uncommitted) -> Result<Self, GitError> {
        let head = user.resolve("HEAD").map_err(|_| GitError::NoCommits)?;
        let folder = ScratchDir::new()?;
        // Some tests depend on the name of the project's folder.
        let root = folder.path().join(user.root().file_name().unwrap_or("root".as_ref()));
        let git = initialize(user, &root, head)?;
        let (untracked, set_aside) = if which == Uncommitted::Everything {
            untracked_files(user)?
        } else {
            Default::default()
        };
        let tree = snapshot(user, &root.join(".git"), &untracked, which)?;
        let identity =
            ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        let today = (identity.into_iter().fold(git.clone(), |git, name| git.with(name, "etio")))
            .with("GIT_AUTHOR_NAME", user.author().unwrap_or("etio".to_owned()))
            .feed(
                &["commit-tree", "--no-gpg-sign", &tree.to_string(), "-p", &head.to_string()],
                b"Uncommitted changes\n",
            )?
            .id()?;
        let repository = Repository::open(git)?;
        let today = repository.commit(today)?;
        let user = user.clone();
        Ok(Self {
            repository,
            user,
            today,
            untracked,
            set_aside,
            support: None,
            checked_out: None,
            sets: OnceCell::new(),
            _folder: folder,
        })
    }

    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    pub fn root(&self) -> &Path {
        &self.repository.git.folder
    }

    /// The user's work tree as a commit on top of their HEAD, untracked files included.
    pub fn today(&self) -> &Commit {
        &self.today
    }

    /// Those of the user's repository, which alone has the pull refs.
    pub fn sets(&self) -> Option<&CommitSets> {
        let recover = || {
            let user = Repository::discover(self.user.root())?;
            CommitSets::recover(
                &user,
                &Log::everything(&user)?,
                self.today.parents.first().copied(),
            )
        };
        self.sets.get_or_init(|| recover().ok()).as_ref()
    }

    /// The files of [`Self::today`] that are in neither HEAD nor the index.
    pub fn untracked(&self) -> &BTreeSet<PathBuf> {
        &self.untracked
    }

    /// The ignored files that each checkout gets today's copy of.
    pub fn supplied(&self) -> impl Iterator<Item = &PathBuf> {
        self.support.iter().flat_map(|support| &support.paths)
    }

    /// The ignored files and folders that were too large to supply.
    pub fn left_behind(&self) -> &[PathBuf] {
        self.support.as_ref().map_or(&[], |support| &support.too_large)
    }

    pub fn store(&self, content: &[u8]) -> Result<Id, GitError> {
        Ok(Id(self.repository.objects.write_blob(content).map_err(GitError::objects)?.detach()))
    }

    /// A tree like `tree`, with some files taken out and then some put in.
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

    /// Puts `tree` in the folder and `head` in HEAD, and removes what earlier runs left there.
    pub fn check_out(&mut self, head: Id, tree: Id, keep: Keep) -> Result<(), GitError> {
        let support = match self.support.take() {
            Some(support) => support,
            None => self.find_support()?,
        };
        let support = self.support.insert(support);
        let git = &self.repository.git;
        let changes = match self.checked_out.take() {
            Some(last) => Some(self.repository.changes_in_place(last, tree)?),
            None => None,
        };
        let mut words = vec!["ls-files", "-z", "--others"];
        words.extend(matches!(keep, Keep::Ignored).then_some("--exclude-standard"));
        let others = git.run(&words)?;
        let changed = changes.iter().flatten().map(Change::path);
        let unsteady: HashSet<&Path> = others.paths().chain(changed).collect();
        let is_fresh = |path: &Path| match keep {
            Keep::Ignored if support.paths.contains(path) => true,
            _ if support.paths.contains(path) => {
                is_intact(&self.user.root().join(path), &git.folder.join(path))
            }
            Keep::Caches(source_of) => {
                changes.is_some()
                    && source_of(path).is_some_and(|source| !unsteady.contains(&*source))
            }
            Keep::Ignored => false,
        };
        for path in others.paths().filter(|&path| !is_fresh(path)) {
            remove(&git.folder, path);
        }
        git.run(&["read-tree", "-u", "--reset", &tree.to_string()]).map_err(GitError::objects)?;
        self.checked_out = Some(tree);
        fs::write(git.folder.join(".git/HEAD"), format!("{head}\n"))?;
        Ok(support.supply(self.user.root(), &git.folder)?)
    }

    /// This waits for the first checkout, since the user's own command may generate some of it.
    fn find_support(&self) -> Result<Support, GitError> {
        let git = &self.user.git;
        let ignored = git.run(&[
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ])?;
        let index = git.run(&["ls-files", "-z", "--stage"])?;
        let submodules = index.paths().filter_map(|entry| {
            let entry = entry.as_os_str().as_bytes().strip_prefix(b"160000 ")?;
            entry
                .splitn(2, |&byte| byte == b'\t')
                .nth(1)
                .map(|path| Path::new(OsStr::from_bytes(path)))
        });
        let mut support = Support::default();
        let mut disposable = Disposable::new(self.user.root());
        for top in
            ignored.paths().chain(submodules).chain(self.set_aside.iter().map(|path| &**path))
        {
            if !disposable.holds(top) {
                support.add(self.user.root(), top);
            }
        }
        Ok(support)
    }
}

fn bytes(path: &Path) -> &BStr {
    path.as_os_str().as_bytes().into()
}

/// An empty repository that sees the user's objects, and their tags for `git describe`.
fn initialize(user: &WorkTree, root: &Path, head: Id) -> Result<Git, GitError> {
    fs::create_dir(root)?;
    let (git, own) = (Git::at(root), root.join(".git"));
    git.run(&["init", "-q", "--template=", &format!("--object-format={}", head.0.kind())])?;
    fs::write(own.join("objects/info/alternates"), bytes(&user.git_path("objects")?))?;
    let tags = user.git.run(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"])?;
    fs::write(own.join("packed-refs"), tags.bytes())?;
    let shallow = user.git_path("shallow")?;
    if shallow.exists() {
        fs::copy(shallow, own.join("shallow"))?;
    }
    Ok(git)
}

/// Also removes the folders that this empties: to Python an empty one is a package.
fn remove(root: &Path, path: &Path) {
    let absolute = root.join(path);
    let _ = fs::remove_file(&absolute).or_else(|_| fs::remove_dir_all(&absolute));
    let mut folders = absolute.ancestors().skip(1).take_while(|&folder| folder != root);
    let _ = folders.try_for_each(fs::remove_dir);
}
