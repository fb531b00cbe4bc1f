//! Which cases of a benchmark of `etio why` are run, and where their answers go.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::Args;

use super::waiting::{self, Attempt};

#[derive(Args)]
pub(super) struct Selection {
    /// Run only the cases whose name, as printed, holds this text. It may be repeated
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Keep each case's answer in this directory as NAME.json, and its events as NAME.jsonl
    #[arg(long, value_name = "DIRECTORY")]
    answers: Option<PathBuf>,
}

impl Selection {
    pub(super) fn includes(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|text| name.contains(text))
    }

    /// `why` is `etio why` with `--format=jsonl`.
    pub(super) fn ask(&self, name: &str, why: &mut Command) -> Result<Attempt> {
        let attempt = waiting::ask(why)?;
        if let Some(dir) = &self.answers {
            fs::create_dir_all(dir)?;
            let stem = name.replace(['/', ' '], "-");
            let events = attempt.events.iter().map(|event| format!("{event}\n"));
            fs::write(dir.join(format!("{stem}.jsonl")), String::from_iter(events))?;
            if let Some(last) = attempt.events.last() {
                fs::write(dir.join(format!("{stem}.json")), format!("{:#}\n", last["result"]))?;
            }
        }
        Ok(attempt)
    }
}
