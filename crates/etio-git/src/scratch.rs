//! A repository for experiments, which borrows the user's objects and writes none of theirs.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use etio_process::ScratchDir;
use gix::bstr::BStr;

use crate::command::Git;
use crate::large_files::{LargeFiles, is_filled};
use crate::snapshot::{Uncommitted, commit, snapshot, untracked_files};
use crate::support::{Disposable, Support, is_intact, pins_versions};
use crate::{
    Change, Commit, CommitSets, File, GitError, Id, Log, Repository, WorkTree, submodules,
};

pub struct Scratch {
    repository: Repository,
    user: WorkTree,
    today: Commit,
    untracked: BTreeSet<PathBuf>,
    /// Untracked, but not part of `today`.
    set_aside: Vec<PathBuf>,
    support: OnceCell<Support>,
    /// The user's own first, and then those of submodules.
    git_folders: Vec<PathBuf>,
    large_files: LargeFiles,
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
        Self::new(user, which, &[])
    }

    /// As [`Self::of`], without the untracked files at or below these absolute paths.
    pub fn without(user: &WorkTree, left_out: &[PathBuf]) -> Result<Self, GitError> {
        Self::new(user, Uncommitted::Everything, left_out)
    }

    fn new(user: &WorkTree, which: Uncommitted, left_out: &[PathBuf]) -> Result<Self, GitError> {
        let head = user.resolve("HEAD").map_err(|_| GitError::NoCommits)?;
        let mut git_folders =
            Vec::from_iter(user.git_path("objects")?.parent().map(Path::to_owned));
        if which == Uncommitted::Everything {
            git_folders.extend(submodules::git_folders(user, &git_folders[0])?);
        }
        let (folder, git) = initialize(user, &git_folders, head)?;
        let own = git.folder.join(".git");
        let (mut untracked, set_aside) = if which == Uncommitted::Everything {
            untracked_files(user)?
        } else {
            Default::default()
        };
        untracked.retain(|path| !left_out.iter().any(|it| user.root().join(path).starts_with(it)));
        let tree = snapshot(user, &own, &untracked, which)?;
        let today = commit(&git, tree, head, &user.author().unwrap_or("etio".to_owned()))?;
        let repository = Repository::open(git)?;
        let today = repository.commit(today)?;
        let user = user.clone();
        Ok(Self {
            repository,
            user,
            today,
            untracked,
            set_aside,
            support: OnceCell::new(),
            large_files: LargeFiles::within(git_folders.iter().cloned().chain([own])),
            git_folders,
            checked_out: None,
            sets: OnceCell::new(),
            _folder: folder,
        })
    }

    /// Another checkout, which sees all that this one has stored. It must not outlive it.
    pub fn twin(&self) -> Result<Self, GitError> {
        let folders = [vec![self.root().join(".git")], self.git_folders.clone()].concat();
        let (folder, git) = initialize(&self.user, &folders, self.today.id)?;
        Ok(Self {
            repository: Repository::open(git)?,
            user: self.user.clone(),
            today: self.today.clone(),
            untracked: self.untracked.clone(),
            set_aside: self.set_aside.clone(),
            support: OnceCell::new(),
            git_folders: self.git_folders.clone(),
            large_files: self.large_files.clone(),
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

    /// From now on it is as if the user's HEAD were `head`, and their files those of `tree`.
    pub fn turn_to(&mut self, head: Id, tree: Id) -> Result<(), GitError> {
        self.today = self.repository.commit(commit(
            &self.repository.git,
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

    /// The ignored files that each checkout gets today's copy of.
    pub fn supplied(&self) -> impl Iterator<Item = &PathBuf> {
        self.support().into_iter().flat_map(|support| &support.paths)
    }

    /// The ignored files and folders that were too large to supply.
    pub fn left_behind(&self) -> &[PathBuf] {
        self.support().map_or(&[], |support| &support.too_large)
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

    /// Puts `tree` in the folder and `head` in HEAD, and removes what earlier runs left there, but
    /// for installed packages. It tells of what the user has and this revision must do without.
    pub fn check_out(
        &mut self,
        head: Id,
        tree: Id,
        keep: Keep,
    ) -> Result<Option<String>, GitError> {
        let (tree, absent) =
            if self.git_folders.len() > 1 { self.filled(tree)? } else { (tree, vec![]) };
        let last = self.checked_out.take();
        let support = self.support()?;
        let git = &self.repository.git;
        let changes = match last {
            Some(last) => Some(self.repository.changes_in_place(last, tree)?),
            None => None,
        };
        let mut words = vec!["ls-files", "-z", "--others"];
        words.extend(matches!(keep, Keep::Ignored).then_some("--exclude-standard"));
        let others = git.run(&words)?;
        let changed = changes.iter().flatten().map(Change::path);
        let unsteady: HashSet<&Path> = others.paths().chain(changed).collect();
        let is_fresh = |path: &Path| match keep {
            Keep::Ignored if support.paths.contains(path) && !pins_versions(path) => true,
            _ if support.paths.contains(path) => {
                is_intact(&self.user.root().join(path), &git.folder.join(path))
            }
            Keep::Caches(source_of) => {
                changes.is_some()
                    && source_of(path).is_some_and(|source| !unsteady.contains(&*source))
            }
            Keep::Ignored => false,
        };
        let mut environments = Disposable::environments(&git.folder);
        let locks = support.paths.iter().map(PathBuf::as_path).filter(|it| pins_versions(it));
        for path in
            others.paths().chain(locks).filter(|&path| !is_fresh(path) && !environments.holds(path))
        {
            remove(&git.folder, path);
        }
        git.run(&["read-tree", "-u", "--reset", &tree.to_string()]).map_err(GitError::objects)?;
        fs::write(git.folder.join(".git/HEAD"), format!("{head}\n"))?;
        support.supply(self.user.root(), &git.folder)?;
        self.checked_out = Some(tree);
        let pointers =
            self.large_files.fill(&self.repository, tree, &self.repository.git.folder)?;
        Ok(self.describe_gap(&absent, &pointers))
    }

    fn describe_gap(&self, submodules: &[File], pointers: &[PathBuf]) -> Option<String> {
        let own = |path: &Path| self.user.root().join(path);
        let submodule = submodules.iter().find(|it| own(&it.path).join(".git").exists()).map(|it| {
            let (path, commit) = (it.path.display(), it.content.short());
            format!("the submodule {path} lacks the commit {commit}, which `git fetch` there may bring")
        });
        submodule.or_else(|| {
            let path = pointers.iter().find(|path| is_filled(&own(path)))?.display();
            Some(format!("that version of {path} is not here; `git lfs fetch --all` brings it"))
        })
    }

    /// This waits until it is needed, since the user's own command may generate some of it.
    fn support(&self) -> Result<&Support, GitError> {
        if let Some(support) = self.support.get() {
            return Ok(support);
        }
        let words =
            ["ls-files", "-z", "--others", "--directory", "--ignored", "--exclude-standard"];
        let mut tops = Vec::from_iter(self.user.git.run(&words)?.paths().map(Path::to_owned));
        for (path, inner) in submodules::nested(&self.user)? {
            tops.extend(inner.git.run(&words[..4])?.paths().map(|top| path.join(top)));
        }
        let (mut support, mut disposable) = (Support::default(), Disposable::new(self.user.root()));
        for top in tops.iter().chain(&self.set_aside).filter(|top| !disposable.holds(top)) {
            support.add(self.user.root(), top);
        }
        Ok(self.support.get_or_init(|| support))
    }
}

fn bytes(path: &Path) -> &BStr {
    path.as_os_str().as_bytes().into()
}

/// An empty repository that sees the objects of these folders, and the user's tags for
/// `git describe`. It is as sparse as theirs.
fn initialize(
    user: &WorkTree,
    git_folders: &[PathBuf],
    head: Id,
) -> Result<(ScratchDir, Git), GitError> {
    let folder = ScratchDir::new()?;
    // Some tests depend on the name of the project's folder.
    let root = folder.path().join(user.root().file_name().unwrap_or("root".as_ref()));
    fs::create_dir(&root)?;
    let (git, own) = (Git::at(&root), root.join(".git"));
    git.run(&["init", "-q", "--template=", &format!("--object-format={}", head.0.kind())])?;
    let stores = Vec::from_iter(git_folders.iter().map(|it| bytes(&it.join("objects")).to_vec()));
    fs::write(own.join("objects/info/alternates"), stores.join(&b'\n'))?;
    let is_on = |key| user.git.run(&["config", "--bool", key]).is_ok_and(|it| it.word() == "true");
    if is_on("core.sparseCheckout") {
        fs::create_dir_all(own.join("info"))?;
        fs::copy(user.git_path("info/sparse-checkout")?, own.join("info/sparse-checkout"))?;
        git.run(&["config", "core.sparseCheckout", "true"])?;
    }
    let tags = user.git.run(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"])?;
    fs::write(own.join("packed-refs"), tags.bytes())?;
    let shallow = user.git_path("shallow")?;
    if shallow.exists() {
        fs::copy(shallow, own.join("shallow"))?;
    }
    Ok((folder, git))
}

/// Also removes the folders that this empties: to Python an empty one is a package.
fn remove(root: &Path, path: &Path) {
    let absolute = root.join(path);
    let _ = fs::remove_file(&absolute).or_else(|_| fs::remove_dir_all(&absolute));
    let mut folders = absolute.ancestors().skip(1).take_while(|&folder| folder != root);
    let _ = folders.try_for_each(fs::remove_dir);
}
