//! The JSON Schemas of the documents, made from their types.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::json;

use crate::json::{Envelope, SCHEMA};
use crate::{changes, diff, origin, why};

/// The schema of the document that [`crate::json::document`] writes for a body of type `T`.
pub fn of<T: JsonSchema>(kind: &str) -> Schema {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<Envelope<T>>();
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
    of::<changes::ChangesDocument>("changes")
}

pub fn diff() -> Schema {
    of::<diff::DiffDocument>("diff")
}

pub fn origin() -> Schema {
    of::<origin::data::OriginDocument>("origin")
}
