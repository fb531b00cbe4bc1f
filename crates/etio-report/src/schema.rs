//! The JSON Schemas of the documents, made from their types.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::json;

use crate::json::{Document, SCHEMA};
use crate::{changes, diff, origin, why};

/// Of the document that [`crate::json::document`] writes for such a body.
pub fn of<T: JsonSchema>(kind: &str) -> Schema {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<Document<T>>();
    schema.insert("title".to_owned(), json!(format!("The result of etio {kind}")));
    if let Some(properties) = schema.get_mut("properties") {
        properties["schema"] = json!({"const": SCHEMA});
        properties["kind"] = json!({"const": kind});
    }
    schema
}

pub fn why_compact() -> Schema {
    of::<why::compact::Compact>(why::compact::KIND)
}

pub fn changes() -> Schema {
    of::<changes::Body>("changes")
}

pub fn diff() -> Schema {
    of::<diff::Body>("diff")
}

pub fn origin() -> Schema {
    of::<origin::data::Body>("origin")
}
