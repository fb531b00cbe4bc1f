//! The page for a document that has no view of its own: its keys and values as tables.

use serde_json::{Map, Value};

use crate::page::{Block, Page, Span, phrase};

/// Deeper values are shown as JSON.
const MAX_DEPTH: usize = 3;

pub(crate) fn tables(document: &Map<String, Value>, page: &mut Page) {
    let entries =
        document.iter().filter(|(key, _)| !["schema", "kind", "warnings"].contains(&key.as_str()));
    object(entries.collect(), 0, page);
}

fn object(entries: Vec<(&String, &Value)>, depth: usize, page: &mut Page) {
    let (compound, simple): (Vec<_>, _) = entries
        .into_iter()
        .partition(|it| depth < MAX_DEPTH && (it.1.is_object() || it.1.is_array()));
    page.table(
        &["Key", "Value"],
        simple.into_iter().map(|(key, value)| phrase![title(key), cell(value)]),
    );
    compound.into_iter().for_each(|(key, value)| nested(key, value, depth + 1, page));
}

fn nested(key: &str, value: &Value, depth: usize, page: &mut Page) {
    match value {
        Value::Object(entries) => {
            page.section(title(key));
            object(entries.iter().collect(), depth, page);
        }
        Value::Array(items) if !items.is_empty() => {
            page.section(title(key));
            let Some(first) = items[0].as_object() else {
                return page
                    .add(Block::List(items.iter().map(|item| phrase![cell(item)]).collect()));
            };
            // The columns that name a row come first, then other text, and then numbers.
            let mut keys = Vec::from_iter(first.keys());
            keys.sort_by_key(|&key| {
                (!["name", "subject"].contains(&key.as_str()), !first[key].is_string())
            });
            let titles = Vec::from_iter(keys.iter().map(|key| title(key)));
            let rows = items.iter().map(|item| keys.iter().map(|&key| cell(&item[key])).collect());
            page.table(&Vec::from_iter(titles.iter().map(String::as_str)), rows);
        }
        _ => {}
    }
}

fn title(key: &str) -> String {
    let mut letters = key.chars().map(|letter| if letter == '_' { ' ' } else { letter });
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn cell(value: &Value) -> Span {
    Span::Words(match value {
        Value::Null => String::new(),
        Value::Bool(holds) => if *holds { "yes" } else { "no" }.to_owned(),
        Value::String(text) => text.clone(),
        Value::Number(figure) if figure.is_f64() => {
            format!("{:.3}", figure.as_f64().unwrap_or_default())
        }
        other => other.to_string(),
    })
}
