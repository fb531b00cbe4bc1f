//! Puts a tree into the scratch repository's directory, as the user's own git would write it.
//!
//! No test runs in that directory. A sandbox shows it to the tests, and takes their writes.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::command::Git;
use crate::large_files::{LargeFiles, is_filled};
use crate::snapshot::nul_separated;
use crate::{File, GitError, Id, Repository, WorkTree};

/// When an inode last changed, by the clock that files get their times from.
type ChangeTime = (i64, i64);

#[derive(Clone)]
pub(crate) struct Checkout {
    user: WorkTree,
    /// The ref that the user's HEAD names, unless it is detached.
    branch: Option<OsString>,
    /// The user's files, and a time before they were read.
    snapshot: (Id, ChangeTime),
    large_files: LargeFiles,
    /// Known from the first checkout on.
    state: Option<State>,
}

#[derive(Clone)]
struct State {
    /// It runs no filter.
    git: Git,
    /// The filters that the user has a program for, but for that of Git LFS.
    filters: Vec<OsString>,
    users_files: Vec<PathBuf>,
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

    /// One for another directory.
    pub(crate) fn twin(&self) -> Self {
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

    /// The first checkout, which is of the snapshot with its submodules filled in. Each file gets the
    /// time of the user's own, so that the user's build is fresh for all that a revision leaves alone.
    pub(crate) fn begin(&mut self, repository: &Repository, tree: Id) -> Result<(), GitError> {
        let git = repository.git.without_filters();
        let began = change_time(&git.dir.metadata()?);
        git.run(&["read-tree", "-u", "--reset", &tree.to_string()]).map_err(GitError::objects)?;
        let files = repository.files(tree)?.into_iter().filter(File::is_regular);
        let users_files = Vec::from_iter(files.map(|file| file.path));
        for path in &users_files {
            let original = self.user.root().join(path).symlink_metadata().ok();
            let original = original.filter(|it| it.is_file() && change_time(it) < self.snapshot.1);
            // A sparse checkout may leave it out.
            if let (Some(original), Ok(copy)) = (original, fs::File::open(git.dir.join(path))) {
                copy.set_modified(original.modified()?)?;
                copy.set_permissions(original.permissions())?;
            }
        }
        git.run(&["update-index", "-q", "--refresh"])?;
        self.state = Some(State { git, filters: self.filters(), users_files, began });
        Ok(())
    }

    fn filters(&self) -> Vec<OsString> {
        // Git fails if there is none.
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

    /// It gives the first file of Git LFS that the user has, and that is only a pointer here.
    pub(crate) fn switch(
        &mut self,
        repository: &Repository,
        head: Id,
        tree: Id,
        is_renewed: Option<&dyn Fn(&Path) -> bool>,
    ) -> Result<Option<PathBuf>, GitError> {
        let Some(state) = &self.state else { return Ok(None) };
        let git = &state.git;
        // The user may go on editing and building. Git writes these files anew, so that they are
        // newer than a build of what they hold there now.
        let is_edited = |path: &&PathBuf| {
            self.user
                .root()
                .join(path)
                .symlink_metadata()
                .is_ok_and(|it| change_time(&it) > state.began)
        };
        let mut renewed = Vec::from_iter(state.users_files.iter().filter(is_edited).cloned());
        if let Some(is_renewed) = is_renewed {
            let present = git.run(&["ls-files", "-z"])?;
            renewed.extend(present.paths().filter(|path| is_renewed(path)).map(Path::to_owned));
        }
        for path in renewed {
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

    /// It is as if the user had reset their branch to the revision.
    fn point_head(&self, git_dir: &Path, head: Id) -> Result<(), GitError> {
        let name = self.branch.as_deref().unwrap_or("HEAD".as_ref());
        let file = git_dir.join(name);
        fs::create_dir_all(file.parent().unwrap_or(git_dir))?;
        // Other threads run git here meanwhile, and without a whole HEAD it sees no repository.
        let replace = |path: &Path, content: &[u8]| {
            let draft = git_dir.join("HEAD.lock");
            fs::write(&draft, content).and_then(|()| fs::rename(draft, path))
        };
        replace(&file, format!("{head}\n").as_bytes())?;
        if self.branch.is_some() {
            let reference = [b"ref: ", name.as_encoded_bytes(), b"\n"].concat();
            replace(&git_dir.join("HEAD"), &reference)?;
        }
        Ok(())
    }

    /// They run in the user's repository, where their programs and keys are, and never as an older
    /// revision has them.
    fn run_filters(&self, State { git, filters, .. }: &State) -> Result<(), GitError> {
        if filters.is_empty() {
            return Ok(());
        }
        let all = git.run(&["ls-files", "-z"])?;
        let attributes = git.feed(&["check-attr", "-z", "--stdin", "filter"], all.bytes())?;
        let fields = Vec::from_iter(attributes.paths());
        let filtered =
            fields.chunks_exact(3).filter(|entry| filters.iter().any(|it| entry[2] == it));
        let mut paths = Vec::from_iter(filtered.map(|entry| entry[0]));
        // Git would leave a file that matches the index. A sparse checkout may lack one.
        paths.retain(|path| fs::remove_file(git.dir.join(path)).is_ok());
        if paths.is_empty() {
            return Ok(());
        }
        let own = git.dir.join(".git");
        let in_users = self.user.git.with("GIT_INDEX_FILE", own.join("index"));
        let in_users = in_users.with("GIT_OBJECT_DIRECTORY", own.join("objects"));
        let mut prefix = OsString::from("--prefix=");
        prefix.push(git.dir.join(""));
        let words =
            ["checkout-index".into(), "--force".into(), prefix, "-z".into(), "--stdin".into()];
        in_users.feed(&words, &nul_separated(paths.into_iter())).map(drop)
    }
}

fn change_time(metadata: &Metadata) -> ChangeTime {
    (metadata.ctime(), metadata.ctime_nsec())
}
