//! Real formatters, which must be on `PATH`, should make no edit.

use std::fs;
use std::process::Command;

use anyhow::Result;
use etio_syntax::{Diff, Tree};

use super::subjects::{Arguments, subjects};
use crate::run::timed;

/// Most code is formatted already, so lines are made narrower than usual. Imports are not sorted:
/// that is a move, which can change what a program does.
fn command(language: &str) -> Option<&'static [&'static str]> {
    Some(match language {
        "python" => &["black", "-q", "--fast", "-W1", "-l70"],
        "javascript" | "typescript" | "tsx" => &["prettier", "--write", "--print-width=70"],
        "rust" => &[
            "rustfmt",
            "--edition=2021",
            "--config=max_width=70,reorder_imports=false,reorder_modules=false",
        ],
        "go" => &["gofmt", "-w"],
        "c" | "cpp" | "java" | "csharp" => &[
            "clang-format",
            "-i",
            "--style={ColumnLimit: 70, SortIncludes: Never, SortUsingDeclarations: Never, BreakStringLiterals: false}",
        ],
        _ => return None,
    })
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    println!("| Language | Formatter | Files | Changed | With an edit |");
    for (language, subjects) in subjects(arguments)? {
        let Some([program, options @ ..]) = command(language) else { continue };
        let dir = tempfile::tempdir()?;
        let copies = subjects.iter().enumerate();
        let copies = copies.map(|(number, it)| it.write_as(dir.path(), number, &it.source));
        let copies = copies.collect::<Result<Vec<_>>>()?;
        // A file that the formatter refuses stays as it is, and is not counted as changed.
        timed(Command::new(program).args(options).args(&copies))?;
        let mut changed = 0;
        let mut edited = 0;
        for (subject, copy) in subjects.iter().zip(copies) {
            let formatted = fs::read_to_string(copy)?;
            changed += usize::from(formatted != subject.source);
            let old = Tree::parse(subject.language, &subject.source);
            let new = old.revise(formatted);
            if let Some(edit) = Diff::new(&old, &new).edits().first() {
                edited += 1;
                let warning = old.warning().map(|it| format!(" ({it})")).unwrap_or_default();
                println!("{}: {:.200}{warning}", subject.path.display(), format!("{edit:?}"));
            }
        }
        println!("| {language} | {program} | {} | {changed} | {edited} |", subjects.len());
    }
    Ok(())
}
