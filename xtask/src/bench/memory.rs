//! Whether the memory of recording grows with the number of calls.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::python::in_project;
use crate::run::printed;

const PROJECT: &str = "
import os, unittest

def leaf(n):
    return n + 1

def pair(n):
    return leaf(n)

class Calls(unittest.TestCase):
    def test_calls(self):
        for n in range(int(os.environ['CALLS']) // 2):
            pair(n)
        # getrusage would also count the peak of the process that started this one.
        with open('/proc/self/status') as status, open('peak', 'w') as file:
            file.write(status.read().split('VmHWM:')[1].split()[0])
";

#[derive(Args)]
pub(crate) struct Arguments {
    /// An interpreter with coverage
    #[arg(long)]
    python: PathBuf,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let python = std::path::absolute(&arguments.python)?;
    let scratch = tempfile::tempdir()?;
    let project = scratch.path();
    fs::write(project.join("test_calls.py"), PROJECT)?;
    for calls in ["1000", "100000000"] {
        let mut own = in_project(etio, project);
        let mut peer = in_project(&python, project);
        own.args(["record", "--timeout=1h", "-o", "runs", "--"]).arg(&python);
        peer.args(["-m", "coverage", "run", "--branch"]);
        print!("{calls:>9} calls, peak memory of the interpreter:");
        for (name, mut command) in [("etio", own), ("coverage.py", peer)] {
            printed(command.args(["-m", "unittest"]).env("CALLS", calls))?;
            print!(" {name} {} KiB;", fs::read_to_string(project.join("peak"))?);
            fs::remove_file(project.join("peak"))?;
        }
        println!(" runs file {} bytes", fs::metadata(project.join("runs"))?.len());
    }
    Ok(())
}
