//! How the change leads to the failure, in words.

use etio_why::{Action, Behavior, Divergence, PathStep};

use crate::page::{Line, Location, Span, Version, code, phrase, place, place_in};

/// What the run does with the change, what it did before, and how that gets to the failure.
pub(crate) fn sentences(divergence: &Divergence) -> Vec<Line> {
    sentences_at(divergence, &Version::Earlier)
}

/// `version` is that of the change, in which the lines have their numbers.
pub(crate) fn sentences_at(divergence: &Divergence, version: &Version) -> Vec<Line> {
    let mut sentences = vec![with_change(divergence, version), without_change(divergence)];
    sentences.extend(way(divergence, version));
    sentences
}

fn with_change(divergence: &Divergence, version: &Version) -> Line {
    let Divergence { file, line, call, with_change: conduct, working_tree: today, .. } = divergence;
    let mut here = phrase![place_in(version.clone(), file, *line)];
    if let Some(today) = today.as_ref().filter(|it| (&it.file, it.line) != (file, *line)) {
        here.extend(phrase![" (now ", place(&today.file, today.line), ")"]);
    }
    let deed = match (conduct.action, conduct.line) {
        (Action::Runs, Some(next)) => {
            [phrase!["goes from "], here, phrase![format!(" to line {next}")]].concat()
        }
        (Action::Runs, None) => [phrase!["runs "], here].concat(),
        (Action::Keeps, _) => [deed(conduct, true), phrase![" after "], here].concat(),
        _ => [deed(conduct, true), phrase![" at "], here].concat(),
    };
    [phrase!["With the change, ", code(call), " "], deed, phrase!["."]].concat()
}

fn without_change(Divergence { without_change: conduct, .. }: &Divergence) -> Line {
    // A removed line has its number in a version that the reader cannot look at.
    let removed = "a line that the change replaced or removed";
    let deed = match (conduct.action, conduct.line, conduct.is_removed) {
        (_, None, _) => deed(conduct, false),
        (Action::Runs, _, true) => phrase![format!("went on to {removed}")],
        (Action::Runs, Some(line), false) => phrase![format!("went on to line {line}")],
        (_, _, true) => [deed(conduct, false), phrase![format!(", in {removed}")]].concat(),
        (_, Some(line), false) => {
            [phrase![format!("went to line {line} and ")], deed(conduct, false)].concat()
        }
    };
    [phrase!["Before it, it "], deed, phrase!["."]].concat()
}

fn deed(Behavior { action, subject, whole, value, .. }: &Behavior, is_present: bool) -> Line {
    let (present, past, link) = match action {
        Action::Returns => ("returns", "returned", ""),
        Action::Raises => ("raises", "raised", ""),
        Action::Sets => ("sets", "set", " to"),
        Action::Keeps if value.as_deref() == Some("absent") => ("leaves", "left", ""),
        Action::Keeps => ("leaves", "left", " as"),
        Action::Reads => ("reads", "read", " as"),
        Action::Calls => ("calls", "called", ""),
        Action::Stops => ("stops", "stopped", ""),
        Action::Runs => ("runs that line", "ran that line", ""),
    };
    let mut line = phrase![if is_present { present } else { past }];
    let verb = if is_present { "is" } else { "was" };
    match (subject, action) {
        (Some(part), Action::Returns | Action::Raises) => {
            let noun = if *action == Action::Raises { "an error" } else { "a value" };
            line.extend(phrase![format!(" {noun} whose "), code(part), format!(" {verb}")]);
        }
        (Some(subject), _) => line.extend(match whole {
            Some(whole) => {
                phrase![" ", code(whole), " so that ", code(subject), format!(" {verb}")]
            }
            None => phrase![" ", code(subject), link],
        }),
        (None, Action::Raises) if value.is_none() => line.push(" an error".into()),
        (None, _) => {}
    }
    line.extend(value.iter().flat_map(|value| phrase![" ", code(value)]));
    line
}

fn way(divergence: &Divergence, version: &Version) -> Option<Line> {
    let (end, between) = match (divergence.path.split_last()?, divergence.ends_at_failure) {
        ((last, between), true) => (Some(step_place(last, version, |file| file)), between),
        (_, false) => (None, &*divergence.path),
    };
    let mut stops = Line::new();
    for (number, step) in between.iter().enumerate() {
        let joint = match number {
            0 => "",
            _ if number + 1 == between.len() => " and ",
            _ => ", ",
        };
        let at = step_place(step, version, |file| file.rsplit('/').next().unwrap_or(file));
        stops.extend([phrase![joint, code(&step.function), " ("], at, phrase![")"]].concat());
    }
    let words = |words: &str| phrase![words];
    let parts = match (divergence.follows_values, end, between.is_empty()) {
        (true, Some(end), true) => vec![words("That reaches the failure at "), end],
        (true, Some(end), false) => {
            vec![words("That reaches the failure at "), end, words(" through "), stops]
        }
        (true, None, _) => vec![words("That goes on through "), stops],
        (false, Some(end), true) => vec![words("The test then fails at "), end],
        (false, Some(end), false) => {
            vec![words("That happens within "), stops, words(", and the test then fails at "), end]
        }
        (false, None, _) => vec![words("That happens within "), stops],
    };
    Some([parts.concat(), words(".")].concat())
}

/// As in the working tree, where the reader will look it up, unless the line is gone from there.
fn step_place(step: &PathStep, version: &Version, name: fn(&str) -> &str) -> Line {
    let place = |version: Version, file: &str, line: u32| {
        let location = Location { version, file: file.to_owned(), line: line.into() };
        Span::Place(format!("{}:{line}", name(file)), location)
    };
    match &step.working_tree {
        Some(today) => phrase![place(Version::Today, &today.file, today.line)],
        None => phrase![place(version.clone(), &step.file, step.line), " of that commit"],
    }
}
