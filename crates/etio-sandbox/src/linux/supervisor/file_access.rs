//! Which files a command may change, and which it may read.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::StatVfsMountFlags;
use rustix::io::Errno;
use rustix::process::geteuid;

use super::calls::{ATTRIBUTE_REQUESTS, Call, Effect, PathArgument, WRITE_FLAGS};
use super::decision::{Decision, Denial};
use super::moves;
use super::request::{Reply, Request, Target};
use crate::copy::SharedMirror;
use crate::linux::machine::{DEVICES, SHARED_MEMORY, can_copy_up};
use crate::linux::rules::FileRules;
use crate::{Refusal, files};

pub(super) struct FileGuard {
    rules: FileRules,
    /// The entries of the machine's shared memory that the command has created.
    shared_memory: BTreeSet<PathBuf>,
}

impl Drop for FileGuard {
    fn drop(&mut self) {
        for path in &self.shared_memory {
            let _: std::io::Result<()> = files::remove(path);
        }
    }
}

impl FileGuard {
    pub(super) fn new(rules: FileRules) -> Self {
        Self { rules, shared_memory: BTreeSet::new() }
    }

    fn mirror(&self) -> Option<&SharedMirror> {
        match &self.rules {
            FileRules::Paths { mirror, .. } => mirror.as_ref(),
            FileRules::Mounts => None,
        }
    }

    /// Whether the mounts or Landlock enforce the rules for this call even without the supervisor.
    pub(super) fn is_enforced_by_kernel(&self, call: Call) -> bool {
        match call {
            Call::Write(_, Effect::ChangeMetadata) => matches!(self.rules, FileRules::Mounts),
            Call::Write(..) | Call::Rename { .. } | Call::Link { .. } | Call::Bind => true,
            _ => call.looked_up_path().is_some(),
        }
    }

    /// Checks a call that opens a file. Returns the resolved path if the command can read the
    /// file's existing content, and `None` if the file is new, truncated or not really opened.
    pub(super) fn open(
        &mut self,
        request: &Request,
        file: PathArgument,
        flags: i32,
    ) -> Result<Option<PathBuf>, Denial> {
        let has = |wanted| flags & wanted == wanted;
        if has(libc::O_NOFOLLOW) {
            self.stat_without_following(request, file.without_following());
        }
        if has(libc::O_PATH) {
            return Ok(None);
        }
        if flags as u32 & WRITE_FLAGS == 0 {
            let path = self.read(request, file)?;
            if let Some((mirror, dir)) =
                self.mirror().zip(path.as_ref()).filter(|_| has(libc::O_DIRECTORY))
            {
                mirror.lock().replace_links_in(dir);
            }
            return Ok(path);
        }
        let is_exclusive = has(libc::O_CREAT | libc::O_EXCL);
        let target = request.target(file)?.map(|target| Target {
            follows_last_link: !is_exclusive && !has(libc::O_NOFOLLOW),
            ..target
        });
        let effect = match has(libc::O_CREAT) {
            true if is_exclusive => Effect::Create,
            true => Effect::CreateOrModify,
            false => Effect::Modify,
        };
        Ok(self
            .check_write(request, target, effect)?
            .filter(|_| !is_exclusive && !has(libc::O_TRUNC)))
    }

    /// Checks a read, and returns the resolved path if the file exists. A command in a copy must
    /// not read the working tree, which has the newest code.
    pub(super) fn read(
        &self,
        request: &Request,
        file: PathArgument,
    ) -> Result<Option<PathBuf>, Denial> {
        // Reading does no harm, so a call that cannot be understood is left to the kernel.
        let Ok(Some(target)) = request.target(file) else { return Ok(None) };
        if self.mirror().is_none()
            && let Some(exists) = request.exists_without_links(&target.path)
        {
            return Ok(exists.then(|| target.path.components().collect()));
        }
        let Ok(path) = request.resolve(&target, |_| {}) else { return Ok(None) };
        if let Some(refusal) =
            self.mirror().and_then(|mirror| mirror.lock().placement.refusal_to_read(&path))
        {
            return Err(Denial(Errno::ACCESS, Some(refusal)));
        }
        Ok(files::exists(&request.outside_path(&path)).then_some(path))
    }

    /// Handles `chdir`. The mirror's links on the path are replaced first, because otherwise the
    /// new working directory would be the host's.
    pub(super) fn change_dir(&self, request: &Request, dir: PathArgument) -> Decision {
        if let Ok(Some(target)) = request.target(dir) {
            self.copy_up(request, &target)?;
        }
        Ok(Reply::Continue)
    }

    /// Handles `lstat`, `readlink` and similar calls. The mirror's link is replaced first, because
    /// a program must not see a link where the host has a file or a directory.
    pub(super) fn stat_without_following(&self, request: &Request, file: PathArgument) -> Reply {
        if let (Some(mirror), Ok(Some(target))) = (self.mirror(), request.target(file))
            && !target.follows_last_link
        {
            mirror.lock().replace_link(&target.path);
        }
        Reply::Continue
    }

    /// The mirror's links that a command has seen, because they could not be replaced.
    pub(super) fn take_exposed_links(&self) -> Vec<Refusal> {
        let paths = self.mirror().map(|mirror| std::mem::take(&mut mirror.lock().exposed_links));
        paths.into_iter().flatten().map(Refusal::Copy).collect()
    }

    pub(super) fn ioctl(&mut self, request: &Request) -> Decision {
        if !ATTRIBUTE_REQUESTS.contains(&(request.argument(1) as u32)) {
            return Err(Errno::PERM.into());
        }
        let path = request.absolute(Path::new(""), Some(request.integer(0)))?;
        self.write(
            request,
            path.map(|path| Target { path, follows_last_link: false }),
            Effect::ChangeMetadata,
        )
    }

    pub(super) fn link(
        &mut self,
        request: &Request,
        from: PathArgument,
        to: PathArgument,
    ) -> Decision {
        // The kernel refuses a hard link that would make a file writable.
        if let Some(source) = request.target(from)? {
            self.copy_up(request, &source)?;
        }
        self.write(request, request.target(to)?, Effect::Create)
    }

    pub(super) fn rename(
        &mut self,
        request: &Request,
        from: PathArgument,
        to: PathArgument,
        flags: i32,
    ) -> Decision {
        let from = self.check_write(request, request.target(from)?, Effect::Remove)?;
        let Some(from) = from else { return Ok(Reply::Continue) };
        let to = self.check_write(request, request.target(to)?, Effect::CreateOrModify)?;
        Ok(match (&self.rules, to) {
            (FileRules::Mounts, Some(to)) if flags == 0 => moves::rename(request, &from, &to),
            _ => Reply::Continue,
        })
    }

    pub(super) fn write(
        &mut self,
        request: &Request,
        target: Option<Target>,
        effect: Effect,
    ) -> Decision {
        self.check_write(request, target, effect).map(|_| Reply::Continue)
    }

    /// Checks a write. Returns the resolved path if the write is allowed, and `None` if the call
    /// can be left to the kernel because it cannot change a file.
    fn check_write(
        &mut self,
        request: &Request,
        target: Option<Target>,
        effect: Effect,
    ) -> Result<Option<PathBuf>, Denial> {
        let Some(target) = target else { return Ok(None) };
        let path = request.resolve(&target, |_| {})?;
        let exists = files::exists(&request.outside_path(&path));
        let fails_anyway = match effect {
            Effect::Create if exists => true,
            Effect::Create | Effect::CreateOrModify => {
                !path.parent().is_some_and(|dir| files::exists(&request.outside_path(dir)))
            }
            Effect::Remove | Effect::Modify | Effect::ChangeMetadata => !exists,
        };
        let opens_file = matches!(effect, Effect::Modify | Effect::CreateOrModify);
        let is_terminal = path.starts_with("/dev/pts") || path == Path::new("/dev/ptmx");
        let is_device = is_terminal || DEVICES.iter().any(|device| path == Path::new(device));
        // The kernel protects `/proc` itself, except against changes of metadata under Landlock.
        let is_checked_by_kernel = path.starts_with("/proc")
            && (effect != Effect::ChangeMetadata || matches!(self.rules, FileRules::Mounts));
        if fails_anyway || is_checked_by_kernel || is_device && opens_file {
            return Ok(None);
        }
        let path = self.copy_up(request, &target)?.unwrap_or(path);
        if self.is_writable(request, &path, exists) {
            return Ok(Some(path));
        }
        let changed =
            if exists && effect != Effect::Remove { &path } else { path.parent().unwrap_or(&path) };
        let changes_metadata = effect == Effect::ChangeMetadata;
        let is_optional = self.mirror().is_some_and(|mirror| {
            mirror.lock().placement.is_optional_write(&path, changes_metadata)
        });
        if files::is_writable(changed) && !is_optional {
            Err(Denial(Errno::ROFS, Some(Refusal::Write(changed.to_owned()))))
        } else {
            Err(Errno::ACCESS.into())
        }
    }

    /// Replaces the mirror's links on the way to a file with copies, and gives the path that results.
    fn copy_up(&self, request: &Request, target: &Target) -> Result<Option<PathBuf>, Errno> {
        let Some(mirror) = self.mirror() else { return Ok(None) };
        let mut mirror = mirror.lock();
        let path = request.resolve(target, |link| mirror.copy_up(link))?;
        mirror.copy_up(&path);
        Ok(Some(path))
    }

    fn is_writable(&mut self, request: &Request, path: &Path, exists: bool) -> bool {
        match &self.rules {
            FileRules::Mounts => is_writable_in_view(request, path, exists),
            FileRules::Paths { writable, .. } => {
                let is_allowed = writable.iter().any(|top| path.starts_with(top));
                is_allowed || self.claim_shared_memory(path)
            }
        }
    }

    /// Whether the path is in an entry of `/dev/shm` that this command creates or has created.
    /// POSIX semaphores are files there, so a command must be able to create its own.
    fn claim_shared_memory(&mut self, path: &Path) -> bool {
        let Some(entry) = path.ancestors().find(|it| it.parent() == Some(SHARED_MEMORY.as_ref()))
        else {
            return false;
        };
        if !files::exists(entry) {
            self.shared_memory.insert(entry.to_owned());
        }
        self.shared_memory.contains(entry)
    }
}

fn is_writable_in_view(request: &Request, path: &Path, exists: bool) -> bool {
    let is_link = request.outside_path(path).is_symlink();
    let mut existing =
        path.ancestors().skip(usize::from(!exists || is_link)).map(|it| request.outside_path(it));
    let Some(nearest) = existing.next() else { return false };
    let is_read_only = |path: &Path| {
        rustix::fs::statvfs(path).is_ok_and(|it| it.f_flag.contains(StatVfsMountFlags::RDONLY))
    };
    if is_read_only(&nearest) {
        return false;
    }
    let is_overlay = |path: &PathBuf| {
        rustix::fs::statfs(path).is_ok_and(|it| it.f_type == libc::OVERLAYFS_SUPER_MAGIC)
    };
    let device = |path: &Path| path.metadata().ok().map(|it| it.dev());
    if geteuid().is_root() || !is_overlay(&nearest) {
        return true;
    }
    // Only directories have the overlay's own device.
    let mut dirs = existing.peekable();
    let own_device =
        if nearest.is_dir() { device(&nearest) } else { dirs.peek().and_then(|it| device(it)) };
    let copied = dirs.take_while(|dir| device(dir) == own_device).chain([nearest]);
    copied.flat_map(|path| path.metadata()).all(|metadata| can_copy_up(&metadata))
}
