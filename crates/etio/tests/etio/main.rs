//! The real binary, on real repositories and real test runners.

mod command_line;
mod history;
mod isolation;
mod locate;
mod project;
mod recording;
mod repositories;
mod verdicts;
