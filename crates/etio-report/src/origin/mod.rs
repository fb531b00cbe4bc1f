//! The results of `etio origin` as text: the cause of one fix's bug, or totals for a history.

pub(crate) mod data;

use std::io::{self, Write};

use etio_core::counted;
use etio_origin::{Affected, Candidate, Count, Origin, Tally, Verdict};

pub use self::data::{csv, csv_header, document, labels_csv, warnings};
use crate::number::percent;
use crate::suspects::SOURCE_WIDTH;
use crate::terminal::{BAD, FAINT, GOOD, NOTICE, PLACE, STRONG, clipped, escaped, short};

const SUBJECT_WIDTH: usize = 72;
const SHOWN_REASONS: usize = 3;
const SHOWN_CANDIDATES: usize = 3;
const MIN_SHOWN_CONFIDENCE: f64 = 0.02;
const SHOWN_REFS: usize = 6;

/// The answer for one fix. A blank line goes before each answer but the first.
pub fn text(origin: &Origin, is_first: bool, out: &mut dyn Write) -> io::Result<()> {
    if !is_first {
        writeln!(out)?;
    }
    let name = escaped(short(&origin.fix));
    let description = match origin.commits.len() {
        _ if origin.fix == etio_origin::Fix::UNCOMMITTED => " changes".to_owned(),
        0 => String::new(),
        1 => format!(" \"{}\"", clipped(&origin.subject, SUBJECT_WIDTH)),
        many => format!(", {}", counted(many, "commit")),
    };
    writeln!(out, "{STRONG}Fix: {name}{STRONG:#}{description}")?;
    let (causes, others): (Vec<_>, Vec<_>) =
        origin.candidates.iter().partition(|it| origin.inducing.contains(&it.commit));
    match origin.verdict {
        Verdict::NotAnalysed => writeln!(out, "{NOTICE}Not analysed{NOTICE:#}")?,
        Verdict::Outside => writeln!(
            out,
            "{NOTICE}Most likely no cause in this repository{NOTICE:#}: the fix responds to a \
             change outside it."
        )?,
        Verdict::Unsure if others.is_empty() => {
            writeln!(out, "{NOTICE}No commit to blame was found.{NOTICE:#}")?
        }
        Verdict::Unsure => writeln!(out, "{NOTICE}No commit is likely enough to blame.{NOTICE:#}")?,
        Verdict::Found => causes.iter().try_for_each(|cause| write_cause(origin, cause, out))?,
    }
    write_candidates(if causes.is_empty() { "Candidates" } else { "Less likely" }, &others, out)?;
    if causes.is_empty() {
        return Ok(());
    }
    origin.affected.iter().try_for_each(|affected| write_affected(affected, out))?;
    writeln!(out, "\nFor the commit message of the fix:")?;
    for cause in causes {
        let id = cause.commit.to_string();
        writeln!(out, "{GOOD}Fixes: {id:.12} (\"{}\"){GOOD:#}", escaped(&cause.subject))?;
    }
    Ok(())
}

/// The words before the name of a commit that is blamed for a bug.
pub(crate) fn caused_by(cause: &Candidate) -> &'static str {
    if cause.is_confirmed() { "Bug caused by " } else { "Bug most likely caused by " }
}

fn write_cause(origin: &Origin, cause: &Candidate, out: &mut dyn Write) -> io::Result<()> {
    let mut sets = origin.inducing_sets.iter().flatten();
    let set = sets
        .find(|set| set.commits.contains(&cause.commit) && set.name != cause.commit.to_string());
    let set = set.map_or(String::new(), |set| format!("{}, ", set_title(&set.name)));
    writeln!(
        out,
        "\n{BAD}{STRONG}{}{}{STRONG:#} \"{}\" ({set}{}), confidence {}",
        caused_by(cause),
        cause.commit.short(),
        clipped(&cause.subject, SUBJECT_WIDTH),
        escaped(&cause.date),
        percent(cause.confidence)
    )?;
    for reason in cause.reasons.iter().take(SHOWN_REASONS) {
        writeln!(out, "  {}", escaped(&reason.text))?;
        if let (Some(file), Some(line), Some(source)) = (&reason.file, reason.line, &reason.source)
        {
            let source = clipped(source, SOURCE_WIDTH);
            writeln!(out, "    {PLACE}{}:{line}{PLACE:#}  {source}", escaped(file))?;
        }
    }
    Ok(())
}

/// The likeliest of the commits that are not blamed, each with its best reason.
fn write_candidates(title: &str, candidates: &[&Candidate], out: &mut dyn Write) -> io::Result<()> {
    let likely = candidates.iter().filter(|it| it.confidence >= MIN_SHOWN_CONFIDENCE);
    for (index, candidate) in likely.take(SHOWN_CANDIDATES).enumerate() {
        if index == 0 {
            writeln!(out, "\n{title}:")?;
        }
        let confidence = percent(candidate.confidence);
        let subject = clipped(&candidate.subject, SUBJECT_WIDTH);
        let reason = candidate.reasons.first().map_or(String::new(), |it| escaped(&it.text));
        writeln!(out, "  {confidence:>3} {} \"{subject}\"", candidate.commit.short())?;
        writeln!(out, "      {FAINT}{reason}{FAINT:#}")?;
    }
    Ok(())
}

fn write_affected(Affected { tags, branches }: &Affected, out: &mut dyn Write) -> io::Result<()> {
    if tags.is_empty() && branches.is_empty() {
        return writeln!(out, "\nNo tag or branch has the bug without the fix.");
    }
    writeln!(out, "\nThese have the bug, and still need the fix:")?;
    for (kind, names) in
        [("tag", tags), ("branch", branches)].into_iter().filter(|(_, names)| !names.is_empty())
    {
        let listed = match names.len() > SHOWN_REFS {
            true => format!(
                "{} ... {}",
                names[..2].join(", "),
                names[names.len() + 2 - SHOWN_REFS..].join(", ")
            ),
            false => names.join(", "),
        };
        writeln!(out, "  {}: {}", counted(names.len(), kind), escaped(&listed))?;
    }
    Ok(())
}

/// The totals of `--all`.
pub fn tally_text(tally: &Tally, out: &mut dyn Write) -> io::Result<()> {
    let Tally { fixes, answered, not_analysed, inducing_commits, median_days, sets, files } = tally;
    if *fixes == 0 {
        return writeln!(
            out,
            "No commit message marks a fix. Give an issue tracker's export with --issues, or a \
             list of fixes with --fixes."
        );
    }
    writeln!(
        out,
        "{STRONG}{}{STRONG:#}: {answered} with a cause, {not_analysed} not analysed",
        counted(*fixes, "fix")
    )?;
    writeln!(
        out,
        "{} caused those bugs, a median of {} before the fix.",
        counted(*inducing_commits, "commit"),
        counted(usize::try_from(*median_days).unwrap_or(0), "day")
    )?;
    let mut list = |title: &str, counts: &[Count], name: fn(&str) -> String| -> io::Result<()> {
        writeln!(out, "\n{STRONG}{title} behind the most fixes{STRONG:#}")?;
        counts.iter().try_for_each(|it| {
            let subject = if it.subject.is_empty() {
                String::new()
            } else {
                format!(" \"{}\"", clipped(&it.subject, SUBJECT_WIDTH))
            };
            writeln!(out, "  {:5}  {PLACE}{}{PLACE:#}{subject}", it.fixes, name(&it.name))
        })
    };
    list("Pull requests and commits", sets, |name| escaped(short(name)))?;
    list("Files", files, escaped)?;
    writeln!(
        out,
        "\n{FAINT}--format jsonl gives each fix's answer, and --labels FILE writes a row for \
         each commit.{FAINT:#}"
    )
}

/// A set of commits is named by its pull request, by its merge commit, or by the user.
fn set_title(name: &str) -> String {
    match short(name) {
        number if number.starts_with('#') => format!("pull request {}", escaped(number)),
        merge if merge != name => format!("merged by {merge}"),
        _ => escaped(name),
    }
}
