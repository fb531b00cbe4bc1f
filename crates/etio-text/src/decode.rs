//! Turns the bytes of a file into a string.

use std::borrow::Cow;
use std::path::Path;
use std::{fs, io};

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// Why [`is_binary`] rejected a file, for use in messages.
pub const NOT_TEXT: &str =
    "the file is not text: it is binary, or UTF-16 without a byte-order mark";

/// Git calls a file binary if it finds a NUL byte among this many leading bytes.
const BINARY_CHECK_BYTES: usize = 8000;

/// Reads a text file that the user names, with `\n` as its line ending. `-` is standard input.
pub fn read(path: &Path) -> io::Result<String> {
    let bytes = fs::read(if path == Path::new("-") { Path::new("/dev/stdin") } else { path })?;
    if is_binary(&bytes) {
        let problem = format!("{NOT_TEXT}; unpack it, or save it as UTF-8");
        return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
    }
    Ok(decode_with_unix_newlines(&bytes).into_owned())
}

/// Like [`decode`], and also turns `\r\n` and `\r` into `\n`.
pub fn decode_with_unix_newlines(bytes: &[u8]) -> Cow<'_, str> {
    let text = decode(bytes);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}

/// Decodes valid UTF-8 as UTF-8, and anything else as Windows-1252, which covers Latin-1. A
/// byte-order mark of UTF-8 or UTF-16 overrides that choice and is dropped. Line endings are kept.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 }.decode(bytes).0
}

/// Whether the bytes have a NUL near their start, which is git's rule, and no byte-order mark.
pub fn is_binary(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(BINARY_CHECK_BYTES)];
    head.contains(&0) && Encoding::for_bom(bytes).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_common_encoding_gives_the_same_text() {
        let text = "café = 1\r\n";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [
            text.as_bytes().to_vec(),
            [b"\xef\xbb\xbf", text.as_bytes()].concat(),
            [b"\xff\xfe", &little[..]].concat(),
            [b"\xfe\xff", &big[..]].concat(),
            b"caf\xe9 = 1\r\n".to_vec(),
        ] {
            assert_eq!(decode(&bytes), text);
            assert!(!is_binary(&bytes));
        }
    }

    #[test]
    fn utf16_without_a_byte_order_mark_is_refused_with_that_cause() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            fs::write(&file, Vec::from_iter("fix\n".encode_utf16().flat_map(to_bytes))).unwrap();
            let message = read(file.path()).unwrap_err().to_string();
            assert!(message.contains("UTF-16 without a byte-order mark"), "{message}");
        }
    }

    #[test]
    fn an_image_is_binary() {
        assert!(is_binary(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"));
    }
}
