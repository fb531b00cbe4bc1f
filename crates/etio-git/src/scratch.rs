//! A repository for experiments, which borrows the user's objects and writes none of theirs.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use etio_process::ScratchDir;

use crate::checkout::Checkout;
use crate::large_files::LargeFiles;
use crate::snapshot::{Uncommitted, commit, snapshot, untracked_files};
use crate::{
    Commit, CommitSets, File, GitError, Id, Log, ObjectStore, Repository, WorkTree, replica,
    submodules,
};

pub struct Scratch {
    objects: ObjectStore,
    user: WorkTree,
    today: Commit,
    untracked: BTreeSet<PathBuf>,
    /// The index that holds the snapshot.
    index: PathBuf,
    /// The user's own first, and then those of submodules.
    git_dirs: Vec<PathBuf>,
    checkout: Checkout,
    sets: OnceCell<Option<CommitSets>>,
    _dir: ScratchDir,
}

/// Makes further checkouts, which see all that a [`Scratch`] stores. They must not outlive it.
#[derive(Clone)]
pub struct ScratchTemplate {
    user: WorkTree,
    today: Commit,
    untracked: BTreeSet<PathBuf>,
    index: PathBuf,
    git_dirs: Vec<PathBuf>,
    checkout: Checkout,
}

impl ScratchTemplate {
    pub fn instantiate(self) -> Result<Scratch, GitError> {
        let Self { user, today, untracked, index, git_dirs, checkout } = self;
        let dir = ScratchDir::new()?;
        let git = replica::create(&user, &dir.path().join("tree"), &git_dirs, today.id)?;
        Ok(Scratch {
            objects: ObjectStore::new(Repository::open_with_mailmap_of(git, &user.git)?),
            user,
            today,
            untracked,
            index,
            git_dirs,
            checkout,
            sets: OnceCell::new(),
            _dir: dir,
        })
    }
}

impl Scratch {
    /// Takes a snapshot of the user's work tree, but for the untracked files that `is_left_out` says
    /// so of, given their absolute paths. Nothing is checked out yet.
    pub fn of(user: &WorkTree, is_left_out: impl FnMut(&Path) -> bool) -> Result<Self, GitError> {
        Self::new(user, Uncommitted::Everything, is_left_out)
    }

    /// As [`Self::of`], with only some of the user's changes, and no untracked file.
    pub fn holding(user: &WorkTree, which: Uncommitted) -> Result<Self, GitError> {
        Self::new(user, which, |_| true)
    }

    fn new(
        user: &WorkTree,
        which: Uncommitted,
        is_left_out: impl FnMut(&Path) -> bool,
    ) -> Result<Self, GitError> {
        let head = user.resolve("HEAD").map_err(|_| GitError::NoCommits)?;
        let mut git_dirs = Vec::from_iter(user.git_path("objects")?.parent().map(Path::to_owned));
        let mut untracked = BTreeSet::new();
        if which == Uncommitted::Everything {
            git_dirs.extend(submodules::git_dirs(user, &git_dirs[0])?);
            untracked = untracked_files(user, is_left_out)?;
        }
        let dir = ScratchDir::new()?;
        let git = replica::create(user, &dir.path().join("tree"), &git_dirs, head)?;
        let created = dir.path().metadata()?;
        let (own, index) = (git.dir.join(".git"), dir.path().join("index"));
        let tree = snapshot(user, &own, &index, &untracked, which)?;
        let today = commit(&git, tree, head, &user.author().unwrap_or("etio".to_owned()))?;
        let repository = Repository::open_with_mailmap_of(git, &user.git)?;
        let large_files = LargeFiles::within(git_dirs.iter().cloned().chain([own]));
        Ok(Self {
            today: repository.commit(today)?,
            objects: ObjectStore::new(repository),
            user: user.clone(),
            untracked,
            index,
            git_dirs,
            checkout: Checkout::new(user, tree, &created, large_files),
            sets: OnceCell::new(),
            _dir: dir,
        })
    }

    pub fn template(&self) -> ScratchTemplate {
        let own = self.root().join(".git");
        ScratchTemplate {
            user: self.user.clone(),
            today: self.today.clone(),
            untracked: self.untracked.clone(),
            index: self.index.clone(),
            git_dirs: self.git_dirs.iter().cloned().chain([own]).collect(),
            checkout: self.checkout.twin(),
        }
    }

    pub fn repository(&self) -> &Repository {
        self.objects.repository()
    }

    pub fn objects(&self) -> &ObjectStore {
        &self.objects
    }

    /// The directory of the checkout.
    pub fn root(&self) -> &Path {
        &self.repository().git.dir
    }

    /// The user's work tree as a commit on top of their HEAD, untracked files included.
    pub fn today(&self) -> &Commit {
        &self.today
    }

    /// From now on it is as if the user's HEAD were `head`, and their files those of `tree`.
    pub fn turn_to(&mut self, head: Id, tree: Id) -> Result<(), GitError> {
        self.today = self.repository().commit(commit(
            &self.repository().git,
            tree,
            head,
            &self.today.author,
        )?)?;
        self.untracked.clear();
        Ok(())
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

    /// The outermost files and directories that the user's work tree has now, and that the snapshot lacks.
    pub fn unversioned(&self) -> Result<Vec<PathBuf>, GitError> {
        let words = ["ls-files", "-z", "--others", "--directory"];
        let git = self.user.git.with("GIT_INDEX_FILE", &self.index);
        let git = git.with("GIT_OBJECT_DIRECTORY", self.root().join(".git/objects"));
        // A directory is listed with a slash at its end.
        let plain = |path: &Path| PathBuf::from_iter(path.components());
        let mut paths = Vec::from_iter(git.run(&words)?.paths().map(plain));
        for (dir, inner) in submodules::nested(&self.user)? {
            paths.extend(inner.git.run(&words)?.paths().map(|path| dir.join(plain(path))));
        }
        Ok(paths)
    }

    /// The tree of the user's files.
    pub fn snapshot(&self) -> Id {
        self.checkout.snapshot()
    }

    /// The directories outside the checkout that git reads when it runs there.
    pub fn borrowed_dirs(&self) -> Vec<PathBuf> {
        replica::borrowed_dirs(&self.git_dirs)
    }

    /// Puts `tree` in the directory and `head` in HEAD. It tells of what the user has and this revision
    /// must do without. The files that `is_renewed` chooses are written even if they stay the same,
    /// so that they look newer than any build.
    pub fn check_out(
        &mut self,
        head: Id,
        tree: Id,
        is_renewed: Option<&dyn Fn(&Path) -> bool>,
    ) -> Result<Option<String>, GitError> {
        if self.checkout.is_empty() {
            let (snapshot, _) = self.with_submodules(self.checkout.snapshot())?;
            self.checkout.begin(self.objects.repository(), snapshot)?;
        }
        let (tree, absent) = self.with_submodules(tree)?;
        let pointer = self.checkout.switch(self.objects.repository(), head, tree, is_renewed)?;
        let is_checked_out = |it: &&File| self.user.root().join(&it.path).join(".git").exists();
        let submodule = absent.iter().find(is_checked_out).map(|it| {
            let (path, commit) = (it.path.display(), it.content.short());
            format!(
                "the submodule {path} lacks the commit {commit}, which `git fetch` there may bring"
            )
        });
        Ok(submodule.or(pointer.map(|path| {
            format!(
                "that version of {} is not here; `git lfs fetch --all` brings it",
                path.display()
            )
        })))
    }

    fn with_submodules(&self, tree: Id) -> Result<(Id, Vec<File>), GitError> {
        if self.git_dirs.len() > 1 { self.filled(tree) } else { Ok((tree, Vec::new())) }
    }
}
