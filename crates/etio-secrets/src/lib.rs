//! Recognises secrets, and masks them in text. It reads neither files nor the environment.
//!
//! [`Secrets`] learns values from variables, command lines and private files, and replaces them
//! with [`MASK`]. [`is_private_path`] tells which files look private by their names.
//!
//! ```
//! let mut secrets = etio_secrets::Secrets::default();
//! secrets.add_variable("API_TOKEN", "hunter2");
//! let masked = secrets.mask("hunter2 is refused by ftp://me:pw@host");
//! assert_eq!(masked, "*** is refused by ftp://***@host");
//! ```

mod assignments;
mod escapes;
mod fields;
mod file_names;
mod matcher;
mod names;
mod secrets;
#[cfg(test)]
mod tests;
mod urls;
mod values;

pub use file_names::{
    is_private_path, is_settings_path, is_source_or_config, is_table, is_text_path,
};
pub use names::is_secret_name;
pub use secrets::Secrets;

/// What replaces a secret. `--test` reads it as a wildcard, so a masked test id still selects its
/// test.
pub const MASK: &str = "***";

fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("the pattern is fixed")
}

/// Whether a space-separated list contains the word.
fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
