//! Reads OpenTelemetry spans: OTLP JSON, as one document or one for each line, and the output of
//! Python's console exporter. Each trace is a run, unless some of its spans are tests.

use std::collections::BTreeMap;

use etio_runs::Outcome;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::profile::Profile;

struct Span<'d> {
    json: &'d Value,
    service: Option<&'d str>,
}

/// Whether this JSON holds spans. Chrome's events may mention a span in their arguments, so they
/// are ruled out.
pub(super) fn recognises(text: &str) -> bool {
    let head = &text[..text.floor_char_boundary(1 << 16)];
    let keys = ["\"resourceSpans\"", "\"resource_spans\"", "\"span_id\""];
    keys.iter().any(|key| head.contains(key)) && !head.contains("\"ph\"")
}

pub(super) fn read(text: &str) -> Result<Vec<Profile>, String> {
    let documents: Result<Vec<Value>, _> =
        serde_json::Deserializer::from_str(text).into_iter().collect();
    let documents = documents.map_err(|error| format!("it is not valid JSON of spans: {error}"))?;
    let mut traces = BTreeMap::<_, Vec<Span>>::new();
    for document in documents
        .iter()
        .flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice))
    {
        for span in spans_in(document) {
            traces
                .entry(span.id("traceId", "trace_id").map(str::to_lowercase))
                .or_default()
                .push(span);
        }
    }
    if traces.is_empty() {
        return Err("it has no span".to_owned());
    }
    Ok(traces.into_values().flat_map(|spans| runs_of(&spans)).collect())
}

fn spans_in(document: &Value) -> Vec<Span<'_>> {
    let service = |holder| attribute(Value::get(holder, "resource")?, &["service.name"])?.as_str();
    if document.get("context").is_some() {
        return vec![Span { json: document, service: service(document) }];
    }
    let resources = list(document, &["resourceSpans", "resource_spans"]);
    let of_resource = |resource| {
        let scopes = list(resource, &["scopeSpans", "scope_spans", "instrumentationLibrarySpans"]);
        scopes
            .flat_map(|scope| list(scope, &["spans"]))
            .map(move |json| Span { json, service: service(resource) })
    };
    resources.flat_map(of_resource).collect()
}

fn runs_of(spans: &[Span]) -> Vec<Profile> {
    let id = |span: &Span, camel, snake| span.id(camel, snake).map(str::to_lowercase);
    let by_id: FxHashMap<_, _> = (spans.iter().enumerate())
        .filter_map(|(at, span)| Some((id(span, "spanId", "span_id")?, at)))
        .collect();
    let mut children = vec![Vec::new(); spans.len()];
    let mut roots = Vec::new();
    for (at, span) in spans.iter().enumerate() {
        let parent = id(span, "parentSpanId", "parent_span_id")
            .or_else(|| id(span, "parentId", "parent_id"));
        parent
            .and_then(|parent| by_id.get(&parent))
            .map_or(&mut roots, |&parent| &mut children[parent])
            .push(at);
    }
    let mut tests = Vec::new();
    let mut pending = roots.clone();
    while let Some(at) = pending.pop() {
        if spans[at].test_name().is_some() {
            tests.push(vec![at])
        } else {
            pending.extend(&children[at])
        }
    }
    let run = |tops: Vec<usize>| {
        let first = &spans[*tops.first()?];
        let mut profile = Profile::default();
        profile.name = first.test_name().or(first.json["name"].as_str()).map(str::to_owned);
        profile.outcome =
            tops.iter().map(|&at| spans[at].outcome()).max_by_key(|it| it.is_failure());
        let status = &first.json["status"];
        status["message"]
            .as_str()
            .or(status["description"].as_str())
            .unwrap_or("")
            .clone_into(&mut profile.message);
        // A test's own span is test code, so the calls begin at its children.
        let starts = if first.test_name().is_some() { &children[tops[0]] } else { &tops };
        let mut pending: Vec<_> = starts.iter().map(|&at| (at, None)).collect();
        while let Some((at, caller)) = pending.pop() {
            let function = spans[at].function(&mut profile);
            let node = profile.call(caller, function, 1);
            pending.extend(children[at].iter().map(|&child| (child, Some(node))));
        }
        Some(profile)
    };
    if tests.is_empty() { vec![roots] } else { tests }.into_iter().filter_map(run).collect()
}

impl<'d> Span<'d> {
    fn id(&self, camel: &str, snake: &str) -> Option<&'d str> {
        let json = self.json;
        json[camel].as_str().or(json[snake].as_str()).or(json["context"][snake].as_str())
    }

    fn text(&self, keys: &[&str]) -> Option<&'d str> {
        attribute(self.json, keys)?.as_str()
    }

    fn test_name(&self) -> Option<&'d str> {
        self.text(&["test.case.name", "test.name"])
    }

    fn outcome(&self) -> Outcome {
        let code = self.json["status"].get("code").or(self.json["status"].get("status_code"));
        let is_error = code.is_some_and(|code| {
            *code == 2 || code.as_str().is_some_and(|it| it.ends_with("ERROR"))
        });
        match self.text(&["test.case.result.status", "test.status"]) {
            Some("fail" | "failed") => Outcome::Failed,
            Some("skip" | "skipped") => Outcome::Skipped,
            None if is_error => Outcome::Failed,
            _ => Outcome::Passed,
        }
    }

    /// The conventions have renamed the attributes for source locations, so both names are tried.
    fn function(&self, profile: &mut Profile) -> usize {
        let file = self.text(&["code.file.path", "code.filepath"]);
        let line = attribute(self.json, &["code.line.number", "code.lineno"]);
        let line =
            line.and_then(|it| it.as_u64().or_else(|| it.as_str()?.parse().ok())).unwrap_or(0);
        let name = self.json["name"].as_str().unwrap_or("(no name)");
        let name = match (self.text(&["code.function.name", "code.function"]), self.service) {
            (Some(function), _) => function.to_owned(),
            (None, Some(service)) if !service.starts_with("unknown_service") => {
                format!("{service}: {name}")
            }
            (None, _) => name.to_owned(),
        };
        profile.function(&name, file, line as u32)
    }
}

fn list<'d>(holder: &'d Value, keys: &[&str]) -> impl Iterator<Item = &'d Value> + use<'d> {
    keys.iter().find_map(|&key| holder[key].as_array()).into_iter().flatten()
}

/// OTLP stores attributes as a list of keys and typed values, and the console exporter as an
/// object.
fn attribute<'d>(holder: &'d Value, keys: &[&str]) -> Option<&'d Value> {
    keys.iter().find_map(|&key| match &holder["attributes"] {
        Value::Array(pairs) => {
            pairs.iter().find(|pair| pair["key"] == key)?["value"].as_object()?.values().next()
        }
        other => other.get(key),
    })
}
