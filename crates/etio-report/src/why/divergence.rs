//! How the change leads to the failure, in words.

use etio_why::{Action, Conduct, Divergence, PathStep};

use crate::page::{Line, code, phrase, place};

/// What the run does with the change, what it did before, and how that gets to the failure.
pub(crate) fn sentences(divergence: &Divergence) -> Vec<Line> {
    let mut sentences = vec![with_change(divergence), without_change(divergence)];
    sentences.extend(way(divergence));
    sentences
}

fn with_change(divergence: &Divergence) -> Line {
    let Divergence { file, line, call, with_change: conduct, today, .. } = divergence;
    let mut here = phrase![place(file, *line)];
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
    let version = if conduct.is_removed { "the old " } else { "" };
    let deed = match (conduct.action, conduct.line) {
        (Action::Runs, Some(line)) => phrase![format!("went on to {version}line {line}")],
        (_, Some(line)) => {
            [phrase![format!("went to {version}line {line} and ")], deed(conduct, false)].concat()
        }
        (_, None) => deed(conduct, false),
    };
    [phrase!["Before it, it "], deed, phrase!["."]].concat()
}

fn deed(Conduct { action, subject, value, .. }: &Conduct, is_present: bool) -> Line {
    let (present, past, link) = match action {
        Action::Returns => ("returns", "returned", ""),
        Action::Raises => ("raises", "raised", ""),
        Action::Sets => ("sets", "set", " to"),
        Action::Keeps => ("leaves", "left", " as"),
        Action::Reads => ("reads", "read", " as"),
        Action::Calls => ("calls", "called", ""),
        Action::Stops => ("stops", "stopped", ""),
        Action::Runs => ("runs that line", "ran that line", ""),
    };
    let mut line = phrase![if is_present { present } else { past }];
    match (subject, action) {
        (Some(part), Action::Returns | Action::Raises) => {
            let noun = if *action == Action::Raises { "an error" } else { "a value" };
            let verb = if is_present { "is" } else { "was" };
            line.extend(phrase![format!(" {noun} whose "), code(part), format!(" {verb}")]);
        }
        (Some(subject), _) => line.extend(phrase![" ", code(subject), link]),
        (None, Action::Raises) if value.is_none() => line.push(" an error".into()),
        (None, _) => {}
    }
    line.extend(value.iter().flat_map(|value| phrase![" ", code(value)]));
    line
}

fn way(divergence: &Divergence) -> Option<Line> {
    let (end, between) = match (divergence.path.split_last()?, divergence.ends_at_failure) {
        ((last, between), true) => (Some(place(&last.file, last.line)), between),
        (_, false) => (None, &*divergence.path),
    };
    let mut stops = Line::new();
    for (number, PathStep { file, line, function }) in between.iter().enumerate() {
        let joint = match number {
            0 => "",
            _ if number + 1 == between.len() => " and ",
            _ => ", ",
        };
        let name = file.rsplit('/').next().unwrap_or(file);
        stops.extend(phrase![joint, code(function), " (", place(name, *line), ")"]);
    }
    let (start, close) = match (divergence.follows_values, end, between.is_empty()) {
        (true, Some(end), true) => (phrase!["That reaches the failure at ", end], phrase![]),
        (true, Some(end), false) => {
            (phrase!["That reaches the failure at ", end, " through "], phrase![])
        }
        (true, None, _) => (phrase!["That goes on through "], phrase![]),
        (false, Some(end), true) => (phrase!["The test then fails at ", end], phrase![]),
        (false, Some(end), false) => {
            (phrase!["That happens within "], phrase![", and the test then fails at ", end])
        }
        (false, None, _) => (phrase!["That happens within "], phrase![]),
    };
    Some([start, stops, close, phrase!["."]].concat())
}
