//! Distinguishes downloads from other network traffic by the first bytes that a client sends.
//!
//! A setup command may fetch packages from any address, because a mirror can be anywhere. But it
//! must not be able to migrate a database. No database protocol begins like the protocols accepted
//! here.

/// The number of bytes that [`begins_download`] needs.
pub(super) const SIGNATURE_LENGTH: usize = 512;

pub(super) fn begins_download(bytes: &[u8]) -> bool {
    let first_line = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mentions = |text: &[u8]| first_line.windows(text.len()).any(|window| window == text);
    match bytes {
        // A handshake of TLS, and the greeting to a SOCKS 5 proxy.
        [0x16, 0x03, ..] | [0x05, 0x01..=0x03, 0x00..=0x02, ..] => true,
        _ if bytes.starts_with(b"POST ") => mentions(b"/git-upload-pack"),
        // Git's own protocol begins with the length of a line.
        _ if bytes
            .get(..4)
            .is_some_and(|it| it.starts_with(b"0") && it.iter().all(u8::is_ascii_hexdigit)) =>
        {
            true
        }
        _ => {
            ["GET ", "HEAD ", "CONNECT ", "SSH-"].iter().any(|it| bytes.starts_with(it.as_bytes()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_protocols_of_package_managers_are_downloads() {
        for (bytes, is_download) in [
            (&b"GET /simple/six/ HTTP/1.1\r\n"[..], true),
            (b"CONNECT example.org:443 HTTP/1.1\r\n", true),
            (b"\x16\x03\x01\x02\x00", true),
            (b"SSH-2.0-OpenSSH_9.2", true),
            (b"0032git-upload-pack /a.git", true),
            (b"POST /a.git/git-upload-pack HTTP/1.1\r\n", true),
            (b"POST /users HTTP/1.1\r\nReferer: /git-upload-pack", false),
            (b"DELETE /users/1 HTTP/1.1\r\n", false),
            // PostgreSQL, with and without TLS, and Redis.
            (b"\x00\x00\x00\x08\x04\xd2\x16\x2f", false),
            (b"\x00\x00\x00\x29\x00\x03\x00\x00user", false),
            (b"*1\r\n$8\r\nFLUSHALL\r\n", false),
        ] {
            assert_eq!(begins_download(bytes), is_download, "{}", bytes.escape_ascii());
        }
    }
}
