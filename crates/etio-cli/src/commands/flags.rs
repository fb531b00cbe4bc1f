//! `etio flags`: prints the compiler flags that instrument a build for coverage.

use std::io::Write;

use anyhow::Result;
use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::Context;
use crate::format::Format;
use crate::status::Status;

#[derive(Args)]
#[command(after_help = "Example:\n  cmake -B build -DCMAKE_C_FLAGS=\"$(etio flags c)\"")]
pub(crate) struct Arguments {
    /// The language of the project
    #[arg(ignore_case = true)]
    language: Language,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    /// C and C++ with gcc or clang; use the flags both to compile and to link
    #[value(aliases = ["c++", "cpp", "cxx"])]
    C,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Flags {
    flags: Vec<String>,
    warnings: [String; 0],
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json])?;
    let flags = match arguments.language {
        Language::C => etio_record::c_flags()?,
    };
    context.deliver(format, |out: &mut dyn Write| {
        Ok(match format {
            Format::Json => {
                etio_report::json::document("flags", &Flags { flags, warnings: [] }, out)
            }
            _ => writeln!(out, "{}", flags.join(" ")),
        }?)
    })?;
    Ok(Status::Done)
}
