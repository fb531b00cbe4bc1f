//! Reads Chrome's Trace Event Format. Each slice is a call, and the slices of a thread nest by
//! their times.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::profile::Profile;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    trace_events: Vec<TraceEvent>,
}

/// The fields are untyped, because some tools write numbers as strings.
#[derive(Default, Deserialize)]
#[serde(default)]
struct TraceEvent {
    name: Value,
    ph: String,
    ts: Value,
    dur: Value,
    pid: Value,
    tid: Value,
    id: Value,
    args: Value,
}

struct Slice {
    function: usize,
    start: f64,
    end: f64,
}

pub(super) fn read(text: &str) -> Result<Profile, String> {
    // The format allows the closing bracket to be missing, in case the program died.
    let events = match text.starts_with('[') {
        true => serde_json::from_str(&format!(
            "{}]",
            text.trim_end().trim_end_matches(']').trim_end().trim_end_matches(',')
        )),
        false => serde_json::from_str(text).map(|document: Document| document.trace_events),
    };
    let mut events: Vec<TraceEvent> = events
        .map_err(|error| format!("it is not valid JSON of trace events or spans: {error}"))?;
    events.sort_by(|a, b| number(&a.ts).total_cmp(&number(&b.ts)));
    let mut profile = Profile::default();
    // For each thread or asynchronous operation: its slices, and the indices of those still open.
    let mut tracks = BTreeMap::<String, (Vec<Slice>, Vec<usize>)>::new();
    for event in events.iter().filter(|it| matches!(&*it.ph, "B" | "E" | "X" | "b" | "e")) {
        let track = if matches!(&*event.ph, "b" | "e") {
            format!("id {}", event.id)
        } else {
            event.tid.to_string()
        };
        let (slices, open) = tracks.entry(format!("{} {track}", event.pid)).or_default();
        let start = number(&event.ts);
        if matches!(&*event.ph, "E" | "e") {
            open.pop().into_iter().for_each(|slice| slices[slice].end = start);
            continue;
        }
        let is_complete = event.ph == "X" && !event.dur.is_null();
        open.extend((event.ph != "X").then_some(slices.len()));
        let end = if is_complete { start + number(&event.dur) } else { f64::INFINITY };
        slices.push(Slice { function: event.function(&mut profile), start, end });
    }
    tracks.into_values().for_each(|(slices, _)| nest(slices, &mut profile));
    if profile.calls.is_empty() {
        return Err("it has no event with a duration, of the phases B, E, X, b or e".to_owned());
    }
    Ok(profile)
}

/// Adds the slices of one track as calls, each under the slice that encloses it.
fn nest(mut slices: Vec<Slice>, profile: &mut Profile) {
    slices.sort_by(|a, b| a.start.total_cmp(&b.start).then(b.end.total_cmp(&a.end)));
    let mut around: Vec<(usize, f64)> = Vec::new();
    for Slice { function, start, end } in slices {
        // Rounding may put a child's end just past its parent's, so the child's midpoint is
        // compared.
        let middle = if end.is_finite() { start.midpoint(end) } else { start };
        around.truncate(around.iter().rposition(|&(_, end)| middle < end).map_or(0, |at| at + 1));
        around.push((profile.call(around.last().map(|it| it.0), function, 1), end));
    }
}

impl TraceEvent {
    /// The format has no field for the source location. Tools put it after the name or in the
    /// arguments.
    fn function(&self, profile: &mut Profile) -> usize {
        let name = self.name.as_str().unwrap_or("(no name)");
        let after_name = name.strip_suffix(')').and_then(|it| it.split_once(" (")).and_then(
            |(name, location)| {
                let (file, line) = location.rsplit_once(':')?;
                Some((name, file, line.parse().ok()?))
            },
        );
        if let Some((name, file, line)) = after_name {
            return profile.function(name, Some(file), line);
        }
        let arguments = self.args.get("data").unwrap_or(&self.args);
        let any = |keys: &[&str]| keys.iter().find_map(|&key| arguments.get(key));
        let function_name =
            any(&["functionName", "src_func"]).and_then(Value::as_str).filter(|it| !it.is_empty());
        let file = any(&["file", "src_file", "url"])
            .and_then(Value::as_str)
            .filter(|_| function_name.is_some() || arguments.get("line").is_some());
        profile.function(
            function_name.unwrap_or(name),
            file,
            any(&["line", "lineNumber"]).map_or(0.0, number) as u32,
        )
    }
}

fn number(value: &Value) -> f64 {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).unwrap_or(0.0)
}
