//! The `etio` program.

/// It also stands in for `malloc`, which the parsers call for every node.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    etio_cli::run(std::env::args_os()).into()
}
