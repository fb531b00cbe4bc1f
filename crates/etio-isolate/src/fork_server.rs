//! Controls a fork server, which holds the program at its entry point under the Valgrind tool and
//! forks it for each run. Each server has its own working directory.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};
use std::{env, thread};

use etio_core::Unwatched;
use etio_process::{Case, Child, Content, ScratchDir, make_pipe};
use etio_sandbox::{Launch, Refusal};

use crate::error::{IsolateError, Result};
use crate::executor::Executor;
use crate::messages::{Native, Plan, Report, RunRequest};
use crate::program::{describe, find_program};
use crate::wire::Wire;
use crate::work_copy::WorkCopy;

const LINKED_FILES: &str = " The copy of the working directory lacks large files, unless the command names them by relative paths.";
const TICK: Duration = Duration::from_millis(200);
pub(crate) const MAX_OUTPUT_SIZE: u64 = 256 << 20;
/// The arguments are padded to a multiple of this size, so that the stack starts at the same
/// address in all runs.
const ARGUMENT_BYTES: usize = 8192;

pub(crate) struct ForkServer<'a> {
    executor: &'a Executor<'a>,
    name: String,
    argv: Vec<String>,
    copy: WorkCopy,
    /// Whether no run has used `copy` yet. A fresh copy must not be restored, because Valgrind may
    /// still be starting in it.
    is_fresh: bool,
    process: Option<Child>,
    launch: Launch,
    requests: File,
    replies: Receiver<u32>,
    /// This handle is kept so that `drop` can wake the thread that reads the pipe, and let it end.
    reply_pipe: File,
    scratch: ScratchDir,
}

pub(crate) struct Run {
    /// The exit status, or `None` if the run timed out.
    pub(crate) status: Option<ExitStatus>,
    pub(crate) report: Report,
    pub(crate) has_reported: bool,
    /// The run's standard output, or the content of the request's `output_file`.
    pub(crate) output: Vec<u8>,
}

pub(crate) fn limited(max_steps: u64) -> RunRequest {
    RunRequest { max_steps, ..RunRequest::default() }
}

fn bytes(path: impl AsRef<Path>) -> Vec<u8> {
    path.as_ref().as_os_str().as_bytes().to_vec()
}

fn read_start(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    // The error is ignored because a file that the run did not write counts as empty.
    let _ = File::open(path).and_then(|file| file.take(MAX_OUTPUT_SIZE).read_to_end(&mut start));
    start
}

/// Reads 32-bit replies from the pipe on a new thread, which ends once the receiver is dropped.
fn listen(mut pipe: File) -> Receiver<u32> {
    let (sender, replies) = channel();
    thread::spawn(move || {
        let mut word = [0; 4];
        while pipe.read_exact(&mut word).is_ok() && sender.send(u32::from_le_bytes(word)).is_ok() {}
    });
    replies
}

/// Quotes the end of a file of output, in a form that can follow a sentence.
fn quote_output(path: &Path) -> String {
    etio_process::quote_output(&String::from_utf8_lossy(&read_start(path)))
}

impl<'a> ForkServer<'a> {
    pub(crate) fn open(executor: &'a Executor, case: &Case, plan: &Plan) -> Result<Self> {
        let scratch = ScratchDir::new()?;
        let root = scratch.path();
        fs::write(root.join("plan"), plan.to_bytes())?;
        let [requests, reply_pipe] = ["requests", "replies"].map(|name| {
            make_pipe(&root.join(name))?;
            File::options().read(true).write(true).open(root.join(name))
        });
        let requests = requests?;
        let reply_pipe = reply_pipe?;
        let replies = listen(reply_pipe.try_clone()?);
        let copy = WorkCopy::plan(root, root.join("work"), &[]);
        let (name, argv) = Default::default();
        let mut server = Self {
            executor,
            name,
            argv,
            copy,
            is_fresh: false,
            process: None,
            launch: Launch::unconfined(),
            requests,
            replies,
            reply_pipe,
            scratch,
        };
        server.switch_case(case)?;
        server.start()?;
        Ok(server)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Switches to another case. This affects only later runs outside Valgrind.
    pub(crate) fn switch_case(&mut self, case: &Case) -> Result<()> {
        let request = self.executor.request;
        let input = case.stdin.as_ref().map(Content::bytes).transpose();
        let input =
            input.map_err(|cause| IsolateError::CaseFile { run: case.name.clone(), cause })?;
        fs::write(self.file("stdin"), input.unwrap_or_default())?;
        self.name = case.name.clone();
        self.argv = case.command.clone();
        let output = request.output_file.iter().map(|it| it.to_string_lossy().into_owned());
        if let Some(outside) = output.clone().find(|it| it.starts_with('/')) {
            let inside = self.output_path().to_string_lossy().into_owned();
            self.argv.iter_mut().for_each(|word| *word = word.replace(&outside, &inside));
        }
        let named: Vec<_> = (self.argv.iter().chain(request.check.iter().flatten()).cloned())
            .chain(output)
            .collect();
        self.copy = WorkCopy::plan(&request.dir, self.file("work"), &named);
        self.is_fresh = false;
        Ok(())
    }

    pub(crate) fn output_path(&self) -> PathBuf {
        match &self.executor.request.output_file {
            Some(path) if path.is_relative() => self.copy.dir.join(path),
            Some(path) => self.file("tmp").join(path.file_name().unwrap_or_default()),
            None => self.file("stdout"),
        }
    }

    fn refresh(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_fresh, true) {
            return Ok(());
        }
        let _ = fs::remove_dir_all(self.file("tmp"));
        fs::create_dir(self.file("tmp"))?;
        Ok(self.copy.restore()?)
    }

    fn dir_variables(&self) -> [(&str, PathBuf); 2] {
        [("TMPDIR", self.file("tmp")), ("PWD", self.copy.dir.clone())]
    }

    fn start(&mut self) -> Result<()> {
        self.refresh()?;
        let mut command = self.executor.valgrind.command(self.scratch.path());
        let length: usize = self.argv.iter().map(|word| word.len() + 1 + size_of::<usize>()).sum();
        command.env("ETIO_PADDING", " ".repeat(length.next_multiple_of(ARGUMENT_BYTES) - length));
        command.arg("--").args(&self.argv).envs(self.dir_variables()).current_dir(&self.copy.dir);
        if let Ok(sandbox) = &self.executor.sandbox {
            self.launch = sandbox.confine(&mut command, &[self.scratch.path()])?;
        }
        self.process = Some(self.launch.spawn(command)?);
        Ok(())
    }

    /// Blocks until the server has loaded the program.
    pub(crate) fn await_server(&mut self) -> Result<()> {
        if self.file("order").exists() {
            return Ok(());
        }
        let nothing = Native { program: Vec::new(), argv: Vec::new(), environment: Vec::new() };
        self.execute(
            RunRequest { native: Some(nothing), ..RunRequest::default() },
            self.executor.time_limit(),
        )
        .map(drop)
    }

    /// Makes a run under the tool, from a fresh copy of the inputs.
    pub(crate) fn run(&mut self, mut order: RunRequest, timeout: Duration) -> Result<Run> {
        self.refresh()?;
        self.is_fresh = false;
        let _ = fs::remove_file(self.file("report"));
        order.streams = ["stdin", "stdout", "stderr"].map(|name| bytes(self.file(name))).into();
        order.trace.iter_mut().for_each(|trace| trace.output = bytes(self.output_path()));
        let status = self.execute(order, timeout)?;
        let report = Report::from_bytes(&read_start(&self.file("report")));
        let has_reported = report.is_some();
        let output = read_start(&self.output_path());
        Ok(Run { status, report: report.unwrap_or_default(), has_reported, output })
    }

    /// Like [`Self::run`], but it is an error if the tool could not follow the run to its end.
    pub(crate) fn run_in_full(&mut self, order: RunRequest, timeout: Duration) -> Result<Run> {
        let done = self.run(order, timeout)?;
        let run = self.name.clone();
        if let Some(other) = &done.report.executed {
            let other = String::from_utf8_lossy(other).into_owned();
            return Err(IsolateError::Executes { run, other });
        }
        if done.report.is_undecoded {
            let place =
                done.report.stop.as_ref().map_or_else(|| "generated code".to_owned(), describe);
            return Err(IsolateError::UnknownInstruction { run, place });
        }
        match done.status {
            None => Err(IsolateError::TooSlow(run)),
            Some(_) if !done.has_reported => Err(self.valgrind_error()),
            Some(_) => Ok(done),
        }
    }

    /// Makes a run outside Valgrind. The server still starts it, because the server kills whatever
    /// processes a run leaves behind.
    pub(crate) fn run_natively(&mut self) -> Result<Run> {
        let order = RunRequest { native: Some(self.native(&self.argv)?), ..RunRequest::default() };
        self.run(order, self.executor.request.timeout)
    }

    /// Runs the user's check on the last run's output. Returns whether it passes, or `None` if
    /// there is no check.
    pub(crate) fn passes_check(&mut self) -> Result<Option<bool>> {
        let Some(check) = &self.executor.request.check else { return Ok(None) };
        let output = Some(self.output_path()).filter(|it| it.exists());
        let streams =
            [output.unwrap_or("/dev/null".into()), "/dev/null".into(), self.file("complaint")];
        let order = RunRequest {
            native: Some(self.native(check)?),
            streams: streams.map(bytes).into(),
            ..RunRequest::default()
        };
        Ok(Some(self.execute(order, self.executor.request.timeout)?.is_some_and(|it| it.success())))
    }

    fn native(&self, argv: &[String]) -> Result<Native> {
        let program = find_program(&argv[0], &self.executor.request.dir);
        let mut environment: std::collections::BTreeMap<_, _> = env::vars_os().collect();
        environment.extend(self.dir_variables().map(|(name, path)| (name.into(), path.into())));
        let preload = environment.entry("LD_PRELOAD".into()).or_default();
        preload.extend([" ".as_ref(), self.executor.valgrind.preload().as_os_str()]);
        Ok(Native {
            program: bytes(program.ok_or_else(|| IsolateError::NoProgram(argv[0].clone()))?),
            argv: argv.iter().map(bytes).collect(),
            environment: environment
                .iter()
                .map(|(name, value)| [bytes(name), bytes(value)].join(&b'='))
                .collect(),
        })
    }

    fn execute(&mut self, order: RunRequest, timeout: Duration) -> Result<Option<ExitStatus>> {
        self.executor.watcher.check()?;
        fs::write(
            self.file("order"),
            RunRequest { dir: bytes(&self.copy.dir), ..order }.to_bytes(),
        )?;
        self.requests.write_all(&[1])?;
        let child_id = self.reply(None)?.unwrap_or_default();
        let status = self.reply(Some(Instant::now() + timeout))?;
        if status.is_none() {
            self.process.iter().for_each(|process| process.kill_one(child_id as i32));
            self.reply(None)?;
        }
        self.executor.watcher.check()?;
        Ok(status.map(|status| ExitStatus::from_raw(status as i32)))
    }

    /// Waits for the server's next reply. If there is a deadline, returns `None` once it has passed
    /// or the user has interrupted.
    fn reply(&mut self, deadline: Option<Instant>) -> Result<Option<u32>> {
        loop {
            if let Ok(word) = self.replies.recv_timeout(TICK) {
                return Ok(Some(word));
            }
            if deadline
                .is_some_and(|it| Instant::now() > it || self.executor.watcher.check().is_err())
            {
                return Ok(None);
            }
            if !self.process.as_mut().is_some_and(|it| it.is_running(&Unwatched) == Ok(true)) {
                return Err(self.valgrind_error());
            }
        }
    }

    /// Quotes the last run's standard error.
    pub(crate) fn quote_output(&self) -> String {
        quote_output(&self.file("stderr"))
    }

    /// Explains what the sandbox has refused in any run so far, and how to allow it.
    pub(crate) fn refusals(&self) -> Option<String> {
        let refusals = self.launch.observed().refusals;
        let dir = &self.executor.request.dir;
        let is_linked = |it: &Refusal| matches!(it, Refusal::Write(path) if path.starts_with(dir));
        let hint = if refusals.iter().any(is_linked) { LINKED_FILES } else { "" };
        Refusal::explain(&refusals).map(|explanation| explanation + hint)
    }

    /// Quotes the last check's standard error.
    pub(crate) fn check_stderr(&self) -> String {
        quote_output(&self.file("complaint"))
    }

    /// Stops the server, and returns an error with Valgrind's output.
    fn valgrind_error(&mut self) -> IsolateError {
        let ended =
            self.process.take().inspect(Child::kill).and_then(|it| it.wait(&Unwatched).ok());
        let quoted_output = ended.map(|it| it.quote_output()).unwrap_or_default();
        IsolateError::Valgrind { run: self.name.clone(), quoted_output }
    }
}

impl Drop for ForkServer<'_> {
    fn drop(&mut self) {
        self.process = None;
        self.replies = channel().1;
        let _ = self.reply_pipe.write_all(&[0; 4]);
    }
}
