//! The real binary, on real repositories and real test runners.

mod callgraph;
mod changes;
mod ci;
mod coming;
mod command_line;
mod damage;
mod diff;
mod eval;
mod floors;
mod git_settings;
mod groups;
mod history;
mod isolate;
mod isolation;
mod locate;
mod mending;
mod mishaps;
mod origin;
mod project;
mod promises;
mod recording;
mod reports;
mod repositories;
mod runtimes;
mod subgraphs;
mod verdicts;
