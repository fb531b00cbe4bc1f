//! Puts a tree into the scratch repository's directory, as the user's own git would write it.
//!
//! No test runs in that directory. A sandbox shows it to the tests, and redirects their writes.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::command::{Git, nul_separated};
use crate::large_files::{LargeFiles, is_filled};
use crate::{File, GitError, Id, Repository, WorkTree};

/// An inode's `ctime`, in seconds and nanoseconds. Only times from the file system's own clock can
/// be compared with it.
type ChangeTime = (i64, i64);

#[derive(Clone)]
pub(crate) struct Checkout {
    user: WorkTree,
    /// The ref that the user's HEAD names, unless it is detached.
    branch: Option<OsString>,
    /// The tree of the user's files, and a time before they were read.
    snapshot: (Id, ChangeTime),
    large_files: LargeFiles,
    /// `None` until the first checkout.
    state: Option<State>,
}

#[derive(Clone)]
struct State {
    /// Runs git with all filters disabled.
    git: Git,
    /// The names of the filters that the user has configured, except for Git LFS.
    filters: Vec<OsString>,
    user_files: Vec<PathBuf>,
    began: ChangeTime,
}

impl Checkout {
    /// `created` is a file or directory that was made before the snapshot `tree` was taken.
    pub(crate) fn new(
        user: &WorkTree,
        tree: Id,
        created: &Metadata,
        large_files: LargeFiles,
    ) -> Self {
        let branch =
            user.git.run(&["symbolic-ref", "-q", "HEAD"]).ok().map(|it| it.word().to_owned());
        Self {
            user: user.clone(),
            branch,
            snapshot: (tree, change_time(created)),
            large_files,
            state: None,
        }
    }

    /// A checkout of the same snapshot that has not been written to any directory yet.
    pub(crate) fn for_another_directory(&self) -> Self {
        let Self { user, branch, snapshot, large_files, state: _ } = self;
        Self {
            user: user.clone(),
            branch: branch.clone(),
            snapshot: *snapshot,
            large_files: large_files.clone(),
            state: None,
        }
    }

    pub(crate) fn snapshot(&self) -> Id {
        self.snapshot.0
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.state.is_none()
    }

    /// Makes the first checkout, from the snapshot with its submodules filled in. Each file gets
    /// the modification time of the user's copy, so that the user's build output stays up to date
    /// for every file that a revision does not change.
    pub(crate) fn begin(&mut self, repository: &Repository, tree: Id) -> Result<(), GitError> {
        let git = repository.git.without_filters();
        let began = change_time(&git.dir.metadata()?);
        git.run(&["read-tree", "-u", "--reset", &tree.to_string()]).map_err(GitError::objects)?;
        let files = repository.files(tree)?.into_iter().filter(File::is_regular);
        let user_files = Vec::from_iter(files.map(|file| file.path));
        for path in &user_files {
            let original = self.user.root().join(path).symlink_metadata().ok();
            let original = original.filter(|it| it.is_file() && change_time(it) < self.snapshot.1);
            // A sparse checkout may not have the file.
            if let (Some(original), Ok(copy)) = (original, fs::File::open(git.dir.join(path))) {
                copy.set_modified(original.modified()?)?;
                copy.set_permissions(original.permissions())?;
            }
        }
        git.run(&["update-index", "-q", "--refresh"])?;
        self.state = Some(State { git, filters: self.filters(), user_files, began });
        Ok(())
    }

    fn filters(&self) -> Vec<OsString> {
        // `git config` fails if no key matches.
        let listed = self.user.git.run(&[
            "config",
            "-z",
            "--name-only",
            "--get-regexp",
            r"^filter\..*\.(smudge|process)$",
        ]);
        let keys = listed.iter().flat_map(|it| it.paths()).map(|key| key.to_string_lossy());
        let names =
            keys.filter_map(|key| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0.into()));
        names.filter(|name| name != "lfs").collect()
    }

    /// Checks out `tree`. Returns the first Git LFS file whose content the user has but which is
    /// only a pointer here.
    pub(crate) fn switch(
        &mut self,
        repository: &Repository,
        head: Id,
        tree: Id,
        must_rewrite: Option<&dyn Fn(&Path) -> bool>,
    ) -> Result<Option<PathBuf>, GitError> {
        let Some(state) = &self.state else { return Ok(None) };
        let git = &state.git;
        // The user may keep editing and building meanwhile. Deleting the edited files makes git
        // write them again, so that they are newer than any build of the user's new content.
        let is_edited = |path: &&PathBuf| {
            self.user
                .root()
                .join(path)
                .symlink_metadata()
                .is_ok_and(|it| change_time(&it) > state.began)
        };
        let mut rewritten = Vec::from_iter(state.user_files.iter().filter(is_edited).cloned());
        if let Some(must_rewrite) = must_rewrite {
            let present = git.run(&["ls-files", "-z"])?;
            rewritten.extend(present.paths().filter(|path| must_rewrite(path)).map(Path::to_owned));
        }
        for path in rewritten {
            if !path.ancestors().any(|dir| git.dir.join(dir).is_symlink()) {
                let _: std::io::Result<()> = fs::remove_file(git.dir.join(&path));
            }
        }
        git.run(&["read-tree", "-u", "--reset", &tree.to_string()]).map_err(GitError::objects)?;
        self.point_head(&git.dir.join(".git"), head)?;
        self.run_filters(state).map_err(GitError::objects)?;
        let pointers = self.large_files.fill(repository, tree, &git.dir)?;
        Ok(pointers.into_iter().find(|path| is_filled(&self.user.root().join(path))))
    }

    /// Sets HEAD as if the user had reset their branch to the revision.
    fn point_head(&self, git_dir: &Path, head: Id) -> Result<(), GitError> {
        let name = self.branch.as_deref().unwrap_or("HEAD".as_ref());
        let file = git_dir.join(name);
        fs::create_dir_all(file.parent().unwrap_or(git_dir))?;
        // Other threads run git here meanwhile, and git finds no repository while HEAD is half
        // written. So each file is replaced atomically.
        let replace = |path: &Path, content: &[u8]| {
            let temporary = git_dir.join("HEAD.lock");
            fs::write(&temporary, content).and_then(|()| fs::rename(temporary, path))
        };
        replace(&file, format!("{head}\n").as_bytes())?;
        if self.branch.is_some() {
            let reference = [b"ref: ", name.as_encoded_bytes(), b"\n"].concat();
            replace(&git_dir.join("HEAD"), &reference)?;
        }
        Ok(())
    }

    /// Runs the smudge filters. They run in the user's repository, where their programs and keys
    /// are, so a filter script from an older revision is never executed.
    fn run_filters(&self, State { git, filters, .. }: &State) -> Result<(), GitError> {
        if filters.is_empty() {
            return Ok(());
        }
        let all = git.run(&["ls-files", "-z"])?;
        let attributes =
            git.run_with_input(&["check-attr", "-z", "--stdin", "filter"], all.bytes())?;
        let fields = Vec::from_iter(attributes.paths());
        let filtered =
            fields.chunks_exact(3).filter(|entry| filters.iter().any(|it| entry[2] == it));
        let mut paths = Vec::from_iter(filtered.map(|entry| entry[0]));
        // Git would not rewrite a file that matches the index, so delete it. A sparse checkout may
        // not have the file.
        paths.retain(|path| fs::remove_file(git.dir.join(path)).is_ok());
        if paths.is_empty() {
            return Ok(());
        }
        let git_dir = git.dir.join(".git");
        let user_git = self.user.git.with("GIT_INDEX_FILE", git_dir.join("index"));
        let user_git = user_git.with("GIT_OBJECT_DIRECTORY", git_dir.join("objects"));
        let mut prefix = OsString::from("--prefix=");
        prefix.push(git.dir.join(""));
        let args =
            ["checkout-index".into(), "--force".into(), prefix, "-z".into(), "--stdin".into()];
        user_git.run_with_input(&args, &nul_separated(paths.into_iter())).map(drop)
    }
}

fn change_time(metadata: &Metadata) -> ChangeTime {
    (metadata.ctime(), metadata.ctime_nsec())
}
