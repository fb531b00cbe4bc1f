//! Results in the form of tables.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value};

/// The tables of one evaluation. In JSON, each table is a list of objects under the table's name.
#[derive(Debug, Default)]
pub struct Study {
    pub tables: Vec<StudyTable>,
    /// How many items of the ground truth could not be used.
    pub failed: usize,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub struct StudyTable {
    pub name: &'static str,
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl StudyTable {
    pub(crate) fn new<'a>(
        name: &'static str,
        title: &str,
        columns: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self {
            name,
            title: title.to_owned(),
            columns: columns.into_iter().map(str::to_owned).collect(),
            rows: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, labels: &[&str], values: impl IntoIterator<Item = Value>) {
        self.rows.push(labels.iter().map(|&label| label.into()).chain(values).collect());
    }
}

impl JsonSchema for Study {
    fn schema_name() -> Cow<'static, str> {
        "Study".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "properties": {
                "failed": generator.subschema_for::<usize>(),
                "warnings": generator.subschema_for::<Vec<String>>(),
            },
            "required": ["failed", "warnings"],
        })
    }
}

impl Serialize for Study {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for table in &self.tables {
            let object = |row: &Vec<Value>| {
                Map::from_iter(table.columns.iter().cloned().zip(row.iter().cloned()))
            };
            map.serialize_entry(table.name, &Vec::from_iter(table.rows.iter().map(object)))?;
        }
        map.serialize_entry("failed", &self.failed)?;
        map.serialize_entry("warnings", &self.warnings)?;
        map.end()
    }
}
