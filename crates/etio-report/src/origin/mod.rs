//! The results of `etio origin`.

pub(crate) mod data;

use std::io::{self, Write};

use etio_core::counted;
use etio_origin::{Affected, Candidate, Count, Origin, Tally, Verdict};

pub use self::data::{csv, csv_header, document, labels_csv};
use crate::suspects::SOURCE_WIDTH;
use crate::terminal::{BAD, FAINT, GOOD, NOTICE, PLACE, STRONG, clipped, escaped, short};

const SUBJECT_WIDTH: usize = 72;
const SHOWN_REASONS: usize = 3;
const SHOWN_OTHERS: usize = 3;
const MIN_SHOWN_CONFIDENCE: f64 = 0.02;
const SHOWN_REFS: usize = 6;

/// Each with the fix that it is about.
pub fn warnings(origin: &Origin) -> impl Iterator<Item = String> {
    let fix = short(&origin.fix);
    origin.warnings.iter().map(move |text| {
        if text.trim_start_matches('`').starts_with(fix) {
            text.clone()
        } else {
            format!("{fix}: {text}")
        }
    })
}

pub fn text(origin: &Origin, is_first: bool, out: &mut dyn Write) -> io::Result<()> {
    let (gap, name) = (if is_first { "" } else { "\n" }, escaped(short(&origin.fix)));
    let about = match origin.commits.len() {
        _ if origin.fix == etio_origin::Fix::UNCOMMITTED => " changes".to_owned(),
        0 => String::new(),
        1 => format!(" \"{}\"", clipped(&origin.subject, SUBJECT_WIDTH)),
        many => format!(", {}", counted(many, "commit")),
    };
    writeln!(out, "{gap}{STRONG}Fix: {name}{STRONG:#}{about}")?;
    let (causes, others): (Vec<_>, Vec<_>) =
        origin.candidates.iter().partition(|it| origin.inducing.contains(&it.commit));
    match origin.verdict {
        Verdict::NotAnalysed => writeln!(out, "{NOTICE}Not analysed{NOTICE:#}")?,
        Verdict::Outside => writeln!(
            out,
            "{NOTICE}No cause in this repository{NOTICE:#}, most likely: the fix answers a change outside it."
        )?,
        Verdict::Unsure if others.is_empty() => {
            writeln!(out, "{NOTICE}No commit to blame.{NOTICE:#}")?
        }
        Verdict::Unsure => writeln!(out, "{NOTICE}No commit is likely enough to blame.{NOTICE:#}")?,
        Verdict::Found => causes.iter().try_for_each(|cause| write_cause(origin, cause, out))?,
    }
    let mut others = others
        .into_iter()
        .filter(|it| it.confidence >= MIN_SHOWN_CONFIDENCE)
        .take(SHOWN_OTHERS)
        .peekable();
    if others.peek().is_some() {
        writeln!(out, "\n{}:", if causes.is_empty() { "Candidates" } else { "Less likely" })?;
    }
    for other in others {
        let reason = other.reasons.first().map_or(String::new(), |reason| escaped(&reason.text));
        writeln!(
            out,
            "  {:>3} {} \"{}\"",
            percent(other),
            other.commit.short(),
            clipped(&other.subject, SUBJECT_WIDTH)
        )?;
        writeln!(out, "      {FAINT}{reason}{FAINT:#}")?;
    }
    if !causes.is_empty() {
        origin.affected.iter().try_for_each(|affected| write_affected(affected, out))?;
        writeln!(out)?;
    }
    causes.iter().try_for_each(|it| {
        writeln!(
            out,
            "{GOOD}Fixes: {:.12} (\"{}\"){GOOD:#}",
            it.commit.to_string(),
            escaped(&it.subject)
        )
    })
}

fn write_cause(origin: &Origin, cause: &Candidate, out: &mut dyn Write) -> io::Result<()> {
    let mut sets = origin.inducing_sets.iter().flatten();
    let set = sets
        .find(|set| set.commits.contains(&cause.commit) && set.name != cause.commit.to_string());
    let set = set.map_or(String::new(), |set| format!("{}, ", set_title(&set.name)));
    let (name, subject) = (cause.commit.short(), clipped(&cause.subject, SUBJECT_WIDTH));
    writeln!(
        out,
        "\n{BAD}{STRONG}Blames {name}{STRONG:#} \"{subject}\" ({set}{}), confidence {}",
        escaped(&cause.date),
        percent(cause)
    )?;
    for reason in cause.reasons.iter().take(SHOWN_REASONS) {
        writeln!(out, "  {}", escaped(&reason.text))?;
        if let (Some(file), Some(line), Some(source)) = (&reason.file, reason.line, &reason.source)
        {
            writeln!(
                out,
                "    {PLACE}{}:{line}{PLACE:#}  {}",
                escaped(file),
                clipped(source, SOURCE_WIDTH)
            )?;
        }
    }
    Ok(())
}

fn write_affected(Affected { tags, branches }: &Affected, out: &mut dyn Write) -> io::Result<()> {
    if tags.is_empty() && branches.is_empty() {
        return writeln!(out, "\nNo tag or branch has the bug without the fix.");
    }
    writeln!(out, "\nThese have the bug but not the fix:")?;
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

pub fn tally_text(tally: &Tally, out: &mut dyn Write) -> io::Result<()> {
    let Tally { fixes, answered, not_analysed, inducing_commits, median_days, sets, files } = tally;
    if *fixes == 0 {
        return writeln!(
            out,
            "No commit says that it is a fix. --issues takes a tracker's export, and --fixes a list."
        );
    }
    writeln!(
        out,
        "{STRONG}{}{STRONG:#}: {answered} with a cause, {not_analysed} not analysed",
        counted(*fixes, "fix")
    )?;
    writeln!(
        out,
        "{} caused them, a median of {} before the fix.",
        counted(*inducing_commits, "commit"),
        counted(usize::try_from(*median_days).unwrap_or(0), "day")
    )?;
    let mut list = |title: &str, counts: &[Count], name: fn(&str) -> String| -> io::Result<()> {
        writeln!(out, "\n{STRONG}{title} that caused most fixes{STRONG:#}")?;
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
        "\n{FAINT}--format jsonl gives each fix's answer, and --labels FILE a row for each commit.{FAINT:#}"
    )
}

fn set_title(name: &str) -> String {
    match short(name) {
        number if number.starts_with('#') => format!("pull request {}", escaped(number)),
        merge if merge != name => format!("merged by {merge}"),
        _ => escaped(name),
    }
}

fn percent(candidate: &Candidate) -> String {
    format!("{:.0}%", 100.0 * candidate.confidence)
}
