//! The mounts of one launch. They are planned in etio, and made by a forked child that cannot allocate.

use std::ffi::{CStr, CString};
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, mkdir, mknodat};
use rustix::mount::{
    MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind_recursive, mount_change,
    unmount,
};
use rustix::process::{chdir, pivot_root};

use crate::files::rebased;
use crate::linux::machine::{DEVICES, c_string};

/// Root could change the whole machine through these paths, so they are mounted read-only.
const KERNEL_SETTINGS: [&str; 5] =
    ["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs"];
/// The name of the new root's mount point in the launch's directory.
const NEW_ROOT: &str = "root";

pub(crate) struct Mount {
    /// The mount point in the view.
    pub(crate) path: PathBuf,
    pub(crate) source: Source,
}

/// What is mounted. If two mounts have the same path, the later variant covers the earlier one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Source {
    /// The host file or directory.
    ReadOnly,
    /// The layers are relative to the launch's directory, so their names need no escaping. If an
    /// optional overlay cannot be mounted, as on some file systems, the directory stays read-only.
    Overlay {
        upper: String,
        work: String,
        lower: Vec<String>,
        is_required: bool,
    },
    Writable(PathBuf),
}

pub(crate) struct Mounts {
    dir: CString,
    steps: Vec<Step>,
}

struct Step {
    target: CString,
    action: Action,
    is_required: bool,
}

enum Action {
    MakeDir,
    MakeFile,
    Bind { source: CString, attributes: u64 },
    Mount { kind: &'static CStr, options: CString },
}

impl Mounts {
    /// Plans the mounts. The mount point of the new root is created in `dir`.
    pub(crate) fn plan(dir: &Path, mut mounts: Vec<Mount>) -> io::Result<Self> {
        std::fs::create_dir_all(dir.join(NEW_ROOT))?;
        let mut plan = Self { dir: c_string(dir)?, steps: Vec::new() };
        let read_only = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV;
        plan.add("/", Action::Bind { source: c"/".into(), attributes: read_only }, true)?;
        plan.add_kernel_dirs()?;
        mounts.sort_by(|one, other| (&one.path, &one.source).cmp(&(&other.path, &other.source)));
        for Mount { path, source } in mounts {
            plan.add_mount_point(&path, path.is_dir())?;
            match source {
                Source::ReadOnly => {
                    let source = c_string(&path)?;
                    plan.add(&path, Action::Bind { source, attributes: read_only }, false)?;
                }
                Source::Writable(source) => {
                    let source = c_string(&source)?;
                    plan.add(&path, Action::Bind { source, attributes: 0 }, true)?;
                }
                Source::Overlay { upper, work, lower, is_required } => {
                    let lower = lower.join(":");
                    // Without `volatile`, each unmount would wait for the whole disk to be flushed.
                    let options = format!(
                        "lowerdir={lower},upperdir={upper},workdir={work},userxattr,volatile"
                    );
                    let options = CString::new(options)?;
                    plan.add(&path, Action::Mount { kind: c"overlay", options }, is_required)?;
                }
            }
        }
        Ok(plan)
    }

    fn add_kernel_dirs(&mut self) -> io::Result<()> {
        let new = |kind, options: &CStr| Action::Mount { kind, options: options.into() };
        let in_view = |path: &str| c_string(&in_new_root(path.as_ref()));
        let attributes = libc::MOUNT_ATTR_RDONLY;
        for device in DEVICES {
            self.add(
                device,
                Action::Bind { source: c_string(device.as_ref())?, attributes },
                false,
            )?;
        }
        self.add("/dev/shm", new(c"tmpfs", c"mode=1777"), false)?;
        self.add("/dev/pts", new(c"devpts", c"newinstance,ptmxmode=0666,mode=0620"), false)?;
        self.add(
            "/dev/ptmx",
            Action::Bind { source: in_view("/dev/pts/ptmx")?, attributes: 0 },
            false,
        )?;
        self.add("/proc", new(c"proc", c""), true)?;
        for path in KERNEL_SETTINGS.into_iter().filter(|path| Path::new(path).exists()) {
            self.add(path, Action::Bind { source: in_view(path)?, attributes }, true)?;
        }
        Ok(())
    }

    /// Creates a mount point. It is only missing if it lies in an empty temporary directory.
    fn add_mount_point(&mut self, path: &Path, is_dir: bool) -> io::Result<()> {
        let ancestors = Vec::from_iter(path.ancestors().skip(1));
        for dir in ancestors.into_iter().rev().skip(1) {
            self.add(dir, Action::MakeDir, false)?;
        }
        self.add(path, if is_dir { Action::MakeDir } else { Action::MakeFile }, false)
    }

    /// An older revision may lack the directory in which the command is to run.
    pub(crate) fn add_working_dir(&mut self, dir: &Path) -> io::Result<()> {
        self.add_mount_point(dir, true)
    }

    fn add(&mut self, path: impl AsRef<Path>, action: Action, is_required: bool) -> io::Result<()> {
        let target = c_string(&in_new_root(path.as_ref()))?;
        self.steps.push(Step { target, action, is_required });
        Ok(())
    }

    /// Makes the view this process's root. An error comes with the path whose mount failed.
    pub(crate) fn enter(&self) -> Result<(), (&[u8], io::Error)> {
        let at_root = |error: rustix::io::Errno| (&b"/"[..], error.into());
        let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
        mount_change(c"/", private).map_err(at_root)?;
        chdir(&*self.dir).map_err(at_root)?;
        for step in &self.steps {
            match step.run() {
                Err(error) if step.is_required => {
                    return Err((&step.target.to_bytes()[NEW_ROOT.len()..], error));
                }
                _ => {}
            }
        }
        chdir(&*self.steps[0].target).map_err(at_root)?;
        pivot_root(c".", c".").map_err(at_root)?;
        unmount(c".", UnmountFlags::DETACH).map_err(at_root)
    }
}

impl Step {
    fn run(&self) -> io::Result<()> {
        let target = &*self.target;
        match &self.action {
            Action::MakeDir => mkdir(target, Mode::RWXU)?,
            Action::MakeFile => mknodat(CWD, target, FileType::RegularFile, Mode::RUSR, 0)?,
            Action::Mount { kind, options } => {
                let mut flags = MountFlags::NOSUID;
                flags.set(MountFlags::NODEV, *kind != c"devpts");
                flags.set(MountFlags::NOEXEC, *kind == c"proc");
                mount(*kind, target, *kind, flags, Some(&**options))?;
            }
            Action::Bind { source, attributes } => {
                mount_bind_recursive(&**source, target)?;
                restrict(target, *attributes)
                    .inspect_err(|_| _ = unmount(target, UnmountFlags::DETACH))?;
            }
        }
        Ok(())
    }
}

/// Sets attributes on a mount and on all within it.
#[expect(unsafe_code, reason = "a system call that rustix lacks")]
fn restrict(target: &CStr, attributes: u64) -> io::Result<()> {
    let change =
        libc::mount_attr { attr_set: attributes, attr_clr: 0, propagation: 0, userns_fd: 0 };
    // SAFETY: the path and the structure outlive the call, and the size is the structure's own.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            target.as_ptr(),
            libc::AT_RECURSIVE,
            &raw const change,
            size_of_val(&change),
        )
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn in_new_root(path: &Path) -> PathBuf {
    rebased(path, Path::new("/"), Path::new(NEW_ROOT))
}
