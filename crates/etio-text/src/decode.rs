//! From bytes to a string, whatever editor saved them.

use std::borrow::Cow;
use std::path::Path;
use std::{fs, io};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// How far git looks for a NUL byte before it calls a file text.
const SNIFFED_BYTES: usize = 8000;

/// A file that the user names, as [`plain`] gives it. `-` is standard input.
pub fn read(path: &Path) -> io::Result<String> {
    let bytes = fs::read(if path == Path::new("-") { Path::new("/dev/stdin") } else { path })?;
    if is_binary(&bytes) {
        let problem = "it is not text; unpack it, or save it as plain text";
        return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
    }
    Ok(plain(&bytes).into_owned())
}

/// Decoded, and with `\n` for every kind of line ending.
pub fn plain(bytes: &[u8]) -> Cow<'_, str> {
    let text = decode(bytes);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark, and anything else as Windows-1252,
/// which covers Latin-1. Line endings stay as they are.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (encoding, body) = match Encoding::for_bom(bytes) {
        Some((encoding, mark)) => (encoding, &bytes[mark..]),
        None => match (unmarked_utf16(bytes), str::from_utf8(bytes)) {
            (Some(encoding), _) => (encoding, bytes),
            (None, Ok(text)) => return Cow::Borrowed(text),
            (None, Err(_)) => (WINDOWS_1252, bytes),
        },
    };
    encoding.decode_without_bom_handling(body).0
}

/// Whether the bytes are not text in any encoding that [`decode`] knows.
pub fn is_binary(bytes: &[u8]) -> bool {
    sniffed(bytes).contains(&0)
        && Encoding::for_bom(bytes).is_none()
        && unmarked_utf16(bytes).is_none()
}

fn sniffed(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(SNIFFED_BYTES)]
}

/// Mostly-ASCII text in UTF-16 has a zero in one half of nearly every unit, and never in both.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = sniffed(bytes);
    if !bytes.len().is_multiple_of(2) || !head.contains(&0) {
        return None;
    }
    let units = head.as_chunks::<2>().0;
    let mostly_zero =
        |half: usize| units.iter().filter(|unit| unit[half] == 0).count() * 4 >= units.len() * 3;
    if units.contains(&[0, 0]) {
        None
    } else if mostly_zero(1) {
        Some(UTF_16LE)
    } else {
        mostly_zero(0).then_some(UTF_16BE)
    }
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
            little,
            big,
            b"caf\xe9 = 1\r\n".to_vec(),
        ] {
            assert_eq!(decode(&bytes), text);
            assert!(!is_binary(&bytes));
        }
    }

    #[test]
    fn an_image_is_binary() {
        assert!(is_binary(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"));
    }
}
