//! The ways in which programs spell a value when they print it.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The value itself is among them.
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
        // A shell's quotes, as etio and as Python's `shlex` write them.
        value.replace('\'', r"'\''"),
        value.replace('\'', r#"'"'"'"#),
        // A literal in a file, as the program reads it.
        value.replace(r"\n", "\n").replace(r"\'", "'").replace("\\\"", "\"").replace(r"\\", r"\"),
    ]);
    let literal = value.replace('\\', r"\\").replace('\n', r"\n").replace('\t', r"\t");
    for quoted in [literal.replace('\'', r"\'"), literal.replace('"', "\\\""), literal] {
        all.insert(quoted.replace('/', r"\/"));
        all.insert(quoted.replace('\\', r"\\"));
        all.extend([as_json, as_python, as_bytes].map(|escape| in_ascii(&quoted, escape)));
        all.insert(quoted);
    }
    all.extend(in_base64);
    all
}

/// The value may begin at any byte of a group of three, as after the user's name in an HTTP Basic
/// header. Each form has only the digits that do not depend on the bytes around the value.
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

fn in_ascii(text: &str, escape: fn(char) -> String) -> String {
    text.chars().map(|it| if it.is_ascii() { it.to_string() } else { escape(it) }).collect()
}

fn as_json(letter: char) -> String {
    letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
}

fn as_python(letter: char) -> String {
    match u32::from(letter) {
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ 0x100..0x10000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

fn as_bytes(letter: char) -> String {
    letter.to_string().as_bytes().escape_ascii().to_string()
}
