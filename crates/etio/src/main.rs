//! The `etio` program.

fn main() -> std::process::ExitCode {
    etio_cli::run(std::env::args_os()).into()
}
