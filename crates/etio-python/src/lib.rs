//! The extension module `etio._native`, on which the package in `python/etio/` is built. It exposes
//! the command line, and the class `Call`, which wraps [`etio_cli::Call`].
//!
//! etio's threads never take the global interpreter lock. Python callbacks run on the caller's
//! thread, between two events.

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

    /// While it waits for an event, a call checks this often for Ctrl-C.
    const POLL_INTERVAL: Duration = Duration::from_millis(50);

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn main(py: Python<'_>, argv: Vec<OsString>, python: PathBuf) -> u8 {
        py.detach(|| etio_cli::run_with(argv, Some(python)))
    }

    #[pyfunction]
    fn flags(command: &str) -> String {
        etio_cli::flags(command).to_string()
    }

    #[pyfunction]
    fn schema(kind: &str) -> String {
        etio_cli::schema(kind).unwrap_or_default().to_string()
    }

    /// Creates a directory in etio's cache that only the user can access, and returns its path.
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
        /// Takes the answer to the pending filter request.
        reply: Mutex<Option<SyncSender<bool>>>,
    }

    #[pymethods]
    impl Call {
        #[new]
        fn start(args: Vec<OsString>, has_filter: bool, has_analyser: bool) -> PyResult<Self> {
            let call = Mutex::new(etio_cli::Call::start(args, has_filter, has_analyser)?);
            Ok(Self { call, reply: Mutex::default() })
        }

        /// Waits for the next event, and returns its kind and its data.
        fn next_event(&self, py: Python<'_>) -> PyResult<(&'static str, Vec<u8>)> {
            loop {
                if let Some(event) = py.detach(|| locked(&self.call).next_event(POLL_INTERVAL)) {
                    return Ok(self.to_python(event));
                }
                py.check_signals()?;
            }
        }

        fn answer(&self, is_wanted: bool) {
            locked(&self.reply).take().map(|reply| reply.send(is_wanted));
        }

        /// Stops the command and waits for its clean-up. Returns the output that was not read yet.
        fn stop(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
            py.detach(|| locked(&self.call).stop());
            let mut output = Vec::new();
            loop {
                // Dropping the sender wakes a command that is waiting for the filter's answer.
                locked(&self.reply).take();
                match py.detach(|| locked(&self.call).next_event(POLL_INTERVAL)) {
                    Some(Event::Ended(_)) => return Ok(output),
                    Some(Event::Output(lines)) => output.extend(lines),
                    _ => py.check_signals()?,
                }
            }
        }
    }

    impl Call {
        fn to_python(&self, event: Event) -> (&'static str, Vec<u8>) {
            match event {
                Event::Started => ("started", Vec::new()),
                Event::Output(lines) => ("output", lines),
                Event::Stage(text) => ("stage", text.into()),
                Event::Detail(text) => ("detail", text.into()),
                Event::Warning(text) => ("warning", text.into()),
                Event::MinorWarning(text) => ("minor-warning", text.into()),
                Event::FilterRequest(commit, reply) => {
                    *locked(&self.reply) = Some(reply);
                    ("filter", commit)
                }
                Event::Ended(Ok(true)) => ("complete", Vec::new()),
                Event::Ended(Ok(false)) => ("incomplete", Vec::new()),
                Event::Ended(Err(failure)) if failure.is_usage => ("usage", failure.message.into()),
                Event::Ended(Err(failure)) => ("error", failure.message.into()),
            }
        }
    }

    fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
