//! The errors that end an isolation.

use std::io;
use std::path::PathBuf;

use etio_core::Interrupted;
use etio_process::toolchain::ToolchainError;
use etio_symbols::SymbolError;

pub(crate) type Result<T> = std::result::Result<T, IsolateError>;

#[derive(Debug, thiserror::Error)]
pub enum IsolateError {
    #[error("etio isolate runs on Linux on x86-64 only")]
    Platform,
    #[error("`valgrind` is not on PATH; install Valgrind 3.19 or later")]
    NoValgrind,
    #[error("the Valgrind in {} lacks the headers and libraries that tools are built with; some systems have them in valgrind-devel", .0.display())]
    NoValgrindLibraries(PathBuf),
    #[error("cannot find the program `{}`{}", .0, advice(.0))]
    NoProgram(String),
    #[error(
        "`{0}` is linked statically, and etio isolate needs a program that loads its C library"
    )]
    Static(String),
    #[error("the passing run `{run}` does not write {}; is that the right --output-file?", file.display())]
    NoOutput { run: String, file: PathBuf },
    #[error(
        "`{0}` is a script, and etio isolate needs a native program; give the binary that the script runs"
    )]
    Script(String),
    #[error("`{0}` is not an executable for Linux on x86-64")]
    NotNative(String),
    #[error("`{0}` and `{1}` are different programs; all runs must be of one binary")]
    TwoPrograms(String, String),
    #[error(
        "`{run}` replaces itself with {other}, which etio does not follow; give that program itself"
    )]
    Executes { run: String, other: String },
    #[error(
        "the passing run `{run}` {how}, so it shows nothing of how the program should behave; leave it out, or make it the failing run{quoted_output}"
    )]
    PassingFails { run: String, how: String, quoted_output: String },
    #[error(
        "the failing run `{run}` does not fail: it exits with status {status}{hint}{quoted_output}"
    )]
    FailingPasses { run: String, status: i32, hint: String, quoted_output: String },
    #[error("no case fails, so there is nothing to explain")]
    NoFailingCase,
    #[error("there is no passing run to learn from; give one with --pass")]
    NoPassingRun,
    #[error(
        "`{run}` {natively}, but under Valgrind it {instead}. Memory is laid out differently there; try an input that fails by a wider margin"
    )]
    DoesNotRepeat { run: String, natively: String, instead: String },
    #[error(
        "`{0}` waits rather than loops, and etio explains only hangs that keep running; a debugger can show what it waits for"
    )]
    Waits(String),
    #[error(
        "Valgrind does not know an instruction that `{run}` executes, at {place}. It lacks AVX-512, among others; build without -march=native"
    )]
    UnknownInstruction { run: String, place: String },
    #[error("`{0}` took too long under Valgrind; try a smaller input, or a higher --timeout")]
    TooSlow(String),
    #[error("Valgrind could not run `{run}`{quoted_output}")]
    Valgrind { run: String, quoted_output: String },
    #[error("cannot use the invariants in {}: {problem}", path.display())]
    Invariants { path: PathBuf, problem: String },
    #[error("cannot read a file of `{run}`: {cause}")]
    CaseFile { run: String, cause: io::Error },
    #[error("cannot use the directory for temporary files: {0}. Set TMPDIR to another one")]
    Scratch(#[from] io::Error),
    #[error(transparent)]
    Toolchain(#[from] ToolchainError),
    #[error(transparent)]
    Symbols(#[from] SymbolError),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

fn advice(program: &str) -> String {
    match program {
        _ if program.contains('=') => {
            "; set a variable for etio itself, which passes it on".to_owned()
        }
        _ if program.contains('/') => String::new(),
        _ => format!("; a program in this directory is written as ./{program}"),
    }
}
