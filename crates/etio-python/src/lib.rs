//! `etio._native`: the command line and its [`etio_cli::Call`], for `python/etio/`.
//!
//! No thread of etio's ever takes the interpreter's lock. Python code runs on the caller's thread,
//! between two events.

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;
    use std::io;
    use std::path::PathBuf;
    use std::sync::mpsc::SyncSender;
    use std::sync::{Mutex, MutexGuard, PoisonError};
    use std::time::Duration;

    use etio_cli::Event;
    use pyo3::prelude::*;

    /// How long Ctrl-C may go unnoticed.
    const PATIENCE: Duration = Duration::from_millis(50);

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn main(py: Python<'_>, words: Vec<OsString>, python: PathBuf) -> u8 {
        py.detach(|| etio_cli::run_with(words, Some(python)))
    }

    #[pyfunction]
    fn flags(verb: &str) -> String {
        etio_cli::flags(verb).to_string()
    }

    #[pyfunction]
    fn schema(kind: &str) -> String {
        etio_cli::schema(kind).unwrap_or_default().to_string()
    }

    /// Creates this directory in the cache, for the user alone.
    #[pyfunction]
    fn cache_dir(name: &str) -> io::Result<PathBuf> {
        let cache = etio_process::cache_dir();
        let dir = cache.ok_or_else(|| io::Error::other("HOME is not set"))?.join(name);
        etio_process::create_private_dir(&dir)?;
        Ok(dir)
    }

    #[pyclass(frozen)]
    struct Call {
        call: Mutex<etio_cli::Call>,
        /// For the last question.
        reply: Mutex<Option<SyncSender<bool>>>,
    }

    #[pymethods]
    impl Call {
        #[new]
        fn start(words: Vec<OsString>, filters: bool, analyses: bool) -> PyResult<Self> {
            let call = Mutex::new(etio_cli::Call::start(words, filters, analyses)?);
            Ok(Self { call, reply: Mutex::default() })
        }

        /// Its kind and its text.
        fn next_event(&self, py: Python<'_>) -> PyResult<(&'static str, Vec<u8>)> {
            loop {
                if let Some(event) = py.detach(|| locked(&self.call).next_event(PATIENCE)) {
                    return Ok(self.flattened(event));
                }
                py.check_signals()?;
            }
        }

        fn answer(&self, is_wanted: bool) {
            locked(&self.reply).take().map(|reply| reply.send(is_wanted));
        }

        /// Returns once the work has cleaned up after itself, with the output that was still to come.
        fn stop(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
            py.detach(|| locked(&self.call).stop());
            let mut output = Vec::new();
            loop {
                locked(&self.reply).take();
                match py.detach(|| locked(&self.call).next_event(PATIENCE)) {
                    Some(Event::Ended(_)) => return Ok(output),
                    Some(Event::Output(lines)) => output.extend(lines),
                    _ => py.check_signals()?,
                }
            }
        }
    }

    impl Call {
        fn flattened(&self, event: Event) -> (&'static str, Vec<u8>) {
            match event {
                Event::Begun => ("begun", Vec::new()),
                Event::Output(lines) => ("output", lines),
                Event::Stage(text) => ("stage", text.into()),
                Event::Detail(text) => ("detail", text.into()),
                Event::Warning(text) => ("warning", text.into()),
                Event::Remark(text) => ("remark", text.into()),
                Event::Question(commit, reply) => {
                    *locked(&self.reply) = Some(reply);
                    ("question", commit)
                }
                Event::Ended(Ok(true)) => ("complete", Vec::new()),
                Event::Ended(Ok(false)) => ("incomplete", Vec::new()),
                Event::Ended(Err(it)) if it.is_usage => ("usage", it.message.into()),
                Event::Ended(Err(it)) => ("error", it.message.into()),
            }
        }
    }

    fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
