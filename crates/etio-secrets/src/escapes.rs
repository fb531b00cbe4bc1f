//! The escaped and encoded forms in which programs print a value.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Every form in which the value may appear in output, including the value itself.
pub(crate) fn spellings(value: &str) -> BTreeSet<String> {
    let in_url = utf8_percent_encode(value, RESERVED).to_string();
    let in_xml = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let decoded = percent_decode_str(value).decode_utf8_lossy().into_owned();
    let in_base64 = [in_base64(value), in_base64(&decoded)].concat();
    let mut all = BTreeSet::from([
        value.to_owned(),
        decoded,
        in_url.replace("%20", "+"),
        in_url.replace("%2F", "/"),
        in_url,
        in_xml.replace('"', "&quot;").replace('\'', "&#x27;"),
        in_xml,
        // Shell quoting, as `sh -x` and Python's `shlex` write it.
        value.replace('\'', r"'\''"),
        value.replace('\'', r#"'"'"'"#),
        // A string literal from a file, after the program has resolved its escapes.
        value.replace(r"\n", "\n").replace(r"\'", "'").replace("\\\"", "\"").replace(r"\\", r"\"),
    ]);
    // The `shlex` crate switches between kinds of quotes in the middle of a word.
    all.extend(shlex::try_quote(value).map(|word| word.trim_matches(['\'', '"']).to_owned()));
    let literal = value.replace('\\', r"\\").replace('\n', r"\n").replace('\t', r"\t");
    for quoted in [literal.replace('\'', r"\'"), literal.replace('"', "\\\""), literal] {
        all.insert(quoted.replace('/', r"\/"));
        all.insert(quoted.replace('\\', r"\\"));
        all.extend([as_json, as_python, as_bytes].map(|escape| escape_non_ascii(&quoted, escape)));
        all.insert(quoted);
    }
    all.extend(in_base64);
    all
}

/// Base64 encodes groups of three bytes, and the value may begin anywhere in a group, as it does
/// after the user name in an HTTP Basic header. Each form keeps only the digits that do not depend
/// on the bytes around the value.
fn in_base64(value: &str) -> Vec<String> {
    let mut forms = Vec::new();
    for offset in 0..3 {
        let bytes = [&[0; 2][..offset], value.as_bytes()].concat();
        let own_digits = (offset * 8).div_ceil(6)..bytes.len() * 8 / 6;
        for alphabet in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            forms.extend(alphabet.encode(&bytes).get(own_digits.clone()).map(str::to_owned));
        }
    }
    forms
}

fn escape_non_ascii(text: &str, escape: fn(char) -> String) -> String {
    text.chars().map(|it| if it.is_ascii() { it.to_string() } else { escape(it) }).collect()
}

fn as_json(character: char) -> String {
    character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
}

fn as_python(character: char) -> String {
    match u32::from(character) {
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ 0x100..0x10000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

fn as_bytes(character: char) -> String {
    character.to_string().as_bytes().escape_ascii().to_string()
}
