//! A temporary repository for experiments, which borrows the user's objects and never writes to the
//! user's repository.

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
    working_tree: Commit,
    untracked: BTreeSet<PathBuf>,
    /// The index that holds the snapshot.
    index: PathBuf,
    /// The user's git directory, followed by those of the submodules.
    git_dirs: Vec<PathBuf>,
    checkout: Checkout,
    sets: OnceCell<Option<CommitSets>>,
    _dir: ScratchDir,
}

/// Makes further checkouts that see all objects of a [`Scratch`]. They must not outlive it.
#[derive(Clone)]
pub struct ScratchTemplate {
    user: WorkTree,
    working_tree: Commit,
    untracked: BTreeSet<PathBuf>,
    index: PathBuf,
    git_dirs: Vec<PathBuf>,
    checkout: Checkout,
}

impl ScratchTemplate {
    pub fn instantiate(self) -> Result<Scratch, GitError> {
        let Self { user, working_tree, untracked, index, git_dirs, checkout } = self;
        let dir = ScratchDir::new()?;
        let git = replica::create(&user, &dir.path().join("tree"), &git_dirs, working_tree.id)?;
        Ok(Scratch {
            objects: ObjectStore::new(Repository::open_with_mailmap_of(git, &user.git)?),
            user,
            working_tree,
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
    /// Takes a snapshot of the user's working tree. `is_left_out` is given the absolute path of
    /// each untracked file, and can exclude it. Nothing is checked out yet.
    pub fn of(user: &WorkTree, is_left_out: impl FnMut(&Path) -> bool) -> Result<Self, GitError> {
        Self::new(user, Uncommitted::Everything, is_left_out)
    }

    /// Like [`Self::of`], but with only some of the user's changes and no untracked files.
    pub fn with_changes(user: &WorkTree, which: Uncommitted) -> Result<Self, GitError> {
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
        let scratch_git_dir = git.dir.join(".git");
        let index = dir.path().join("index");
        let tree = snapshot(user, &scratch_git_dir, &index, &untracked, which)?;
        let working_tree = commit(&git, tree, head, &user.author().unwrap_or("etio".to_owned()))?;
        let repository = Repository::open_with_mailmap_of(git, &user.git)?;
        let large_files = LargeFiles::within(git_dirs.iter().cloned().chain([scratch_git_dir]));
        Ok(Self {
            working_tree: repository.commit(working_tree)?,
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
        let scratch_git_dir = self.root().join(".git");
        ScratchTemplate {
            user: self.user.clone(),
            working_tree: self.working_tree.clone(),
            untracked: self.untracked.clone(),
            index: self.index.clone(),
            git_dirs: self.git_dirs.iter().cloned().chain([scratch_git_dir]).collect(),
            checkout: self.checkout.for_another_directory(),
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

    /// The user's working tree as a commit on top of their HEAD, untracked files included.
    pub fn working_tree(&self) -> &Commit {
        &self.working_tree
    }

    /// Behaves from now on as if the user's HEAD were `head` and their working tree were `tree`.
    pub fn reset_to(&mut self, head: Id, tree: Id) -> Result<(), GitError> {
        let id = commit(&self.repository().git, tree, head, &self.working_tree.author)?;
        self.working_tree = self.repository().commit(id)?;
        self.untracked.clear();
        Ok(())
    }

    /// The commit-sets. They are read from the user's repository, because only that has the refs of
    /// pull requests.
    pub fn sets(&self) -> Option<&CommitSets> {
        let recover = || {
            let user = Repository::discover(self.user.root())?;
            CommitSets::recover(
                &user,
                &Log::everything(&user)?,
                self.working_tree.parents.first().copied(),
            )
        };
        self.sets.get_or_init(|| recover().ok()).as_ref()
    }

    /// The files of [`Self::working_tree`] that are in neither HEAD nor the index.
    pub fn untracked(&self) -> &BTreeSet<PathBuf> {
        &self.untracked
    }

    /// The outermost files and directories that the user's working tree has now and the snapshot
    /// lacks.
    pub fn unversioned(&self) -> Result<Vec<PathBuf>, GitError> {
        let args = ["ls-files", "-z", "--others", "--directory"];
        let git = self.user.git.with("GIT_INDEX_FILE", &self.index);
        let git = git.with("GIT_OBJECT_DIRECTORY", self.root().join(".git/objects"));
        // A directory is listed with a slash at its end.
        let without_final_slash = |path: &Path| PathBuf::from_iter(path.components());
        let mut paths = Vec::from_iter(git.run(&args)?.paths().map(without_final_slash));
        for (dir, inner) in submodules::nested(&self.user)? {
            paths.extend(
                inner.git.run(&args)?.paths().map(|path| dir.join(without_final_slash(path))),
            );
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

    /// Checks out `tree` and points HEAD at `head`. Returns a warning if a submodule or a Git LFS
    /// file that the user has is not available at this revision. Files for which `must_rewrite` is
    /// true are written even if they are unchanged, so that they look newer than any build.
    pub fn check_out(
        &mut self,
        head: Id,
        tree: Id,
        must_rewrite: Option<&dyn Fn(&Path) -> bool>,
    ) -> Result<Option<String>, GitError> {
        if self.checkout.is_empty() {
            let (snapshot, _) = self.with_submodules(self.checkout.snapshot())?;
            self.checkout.begin(self.objects.repository(), snapshot)?;
        }
        let (tree, absent) = self.with_submodules(tree)?;
        let pointer = self.checkout.switch(self.objects.repository(), head, tree, must_rewrite)?;
        let is_checked_out = |it: &&File| self.user.root().join(&it.path).join(".git").exists();
        let submodule = absent.iter().find(is_checked_out).map(|it| {
            let path = it.path.display();
            let commit = it.content.short();
            format!(
                "the submodule {path} lacks the commit {commit}; try `git fetch` in the submodule"
            )
        });
        Ok(submodule.or(pointer.map(|path| {
            format!(
                "that version of {} has not been downloaded; run `git lfs fetch --all`",
                path.display()
            )
        })))
    }

    fn with_submodules(&self, tree: Id) -> Result<(Id, Vec<File>), GitError> {
        if self.git_dirs.len() > 1 {
            self.objects.fill_submodules(tree)
        } else {
            Ok((tree, Vec::new()))
        }
    }
}
