//! Parsers for values that several commands take, on the command line or in `etio.toml`.

use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::{Deserialize, Deserializer};

/// Parses a variant by its name. This serves the enums of other crates, which do not depend on clap
/// and so cannot derive `ValueEnum`.
pub(crate) fn enum_parser<T: Copy + Default + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let find = move |typed: String| {
        all.into_iter().find(|&it| name(it).eq_ignore_ascii_case(&typed)).unwrap_or_default()
    };
    PossibleValuesParser::new(all.map(name)).map(find)
}

#[derive(Clone, Copy)]
pub(crate) struct Timeout(pub(crate) Duration);

impl FromStr for Timeout {
    type Err = &'static str;

    /// A bare number is in seconds.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const YEAR: Duration = Duration::from_secs(365 * 86_400);
        let time = match text.trim().parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(text).ok(),
        };
        let time = time.filter(|time| !time.is_zero()).map(|time| Self(time.min(YEAR)));
        time.ok_or("expected a positive duration, such as 90, 30s or 5m")
    }
}

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(deserializer)?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        text.parse().map_err(serde::de::Error::custom)
    }
}
