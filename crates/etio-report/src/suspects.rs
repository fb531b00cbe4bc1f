//! A ranking of functions as text.

use std::io::{self, Write};

use etio_core::Suspect;

use crate::terminal::{FAINT, PLACE, STRONG, clipped};

pub(crate) const SOURCE_WIDTH: usize = 160;
/// For the name of a file or a function.
pub(crate) const NAME_WIDTH: usize = 200;

/// Writes the first `top` suspects, and the source of the first `with_source`. A rank that several
/// suspects share is marked with `=`.
pub(crate) fn write(
    suspects: &[Suspect],
    top: usize,
    with_source: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    if suspects.is_empty() {
        return writeln!(
            out,
            "No suspects: the failing tests have no coverage of the project's code. `etio doctor` \
             tells what each language needs for coverage, and --include-tests ranks test code too."
        );
    }
    writeln!(out, "{STRONG}Suspects{STRONG:#} (a ranking, not a proof)")?;
    for (index, suspect) in suspects.iter().enumerate().take(top) {
        let Suspect { rank, function, file, line, evidence, .. } = suspect;
        let is_tied = *rank > index + 1 || (index > 0 && suspects[index - 1].rank == *rank);
        let rank = format!("{}{rank}", if is_tied { "=" } else { "" });
        let [function, file] = [function, file].map(|name| clipped(name, NAME_WIDTH));
        writeln!(out, "{rank:>4}  {STRONG}{function}{STRONG:#}  {PLACE}{file}:{line}{PLACE:#}")?;
        for reason in evidence {
            writeln!(out, "      {FAINT}{}{FAINT:#}", clipped(&reason.text, 2 * NAME_WIDTH))?;
        }
        if index < with_source {
            write_source(suspect, out)?;
        }
    }
    let (shown, hidden) = suspects.split_at(top.min(suspects.len()));
    if let Some(last) = shown.last()
        && !hidden.is_empty()
    {
        // Tied suspects all have the rank of the last of them.
        let tied = match last.rank.saturating_sub(top) {
            0 => String::new(),
            tied => format!(", {tied} of them tied with the last"),
        };
        writeln!(out, "      {FAINT}and {} more{tied}; --top shows them{FAINT:#}", hidden.len())?;
    }
    Ok(())
}

/// All the evidence, on one line.
pub(crate) fn reasons(suspect: &Suspect) -> String {
    Vec::from_iter(suspect.evidence.iter().map(|reason| &*reason.text)).join("; ")
}

pub(crate) fn write_source(suspect: &Suspect, out: &mut dyn Write) -> io::Result<()> {
    for source in &suspect.source {
        let (mark, style) = if source.line == suspect.line { ('>', STRONG) } else { (' ', FAINT) };
        let line = format!("{:>5} {mark} {}", source.line, clipped(&source.text, SOURCE_WIDTH));
        writeln!(out, "     {style}{}{style:#}", line.trim_end())?;
    }
    Ok(())
}
