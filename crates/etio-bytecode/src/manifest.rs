//! Parses a jar's `META-INF/MANIFEST.MF`.

/// The headers of the main section.
#[derive(Default)]
pub(crate) struct Manifest(Vec<(String, String)>);

impl Manifest {
    pub(crate) fn parse(bytes: &[u8]) -> Self {
        // Long lines are folded after a fixed number of bytes, even in the middle of a character,
        // so they must be joined before they are decoded.
        let mut lines: Vec<Vec<u8>> = Vec::new();
        for line in bytes.split(|&byte| byte == b'\n') {
            match (line.strip_suffix(b"\r").unwrap_or(line), lines.last_mut()) {
                ([], _) => break,
                ([b' ', rest @ ..], Some(last)) => last.extend(rest),
                (line, _) => lines.push(line.to_vec()),
            }
        }
        let header = |line: Vec<u8>| {
            let line = String::from_utf8_lossy(&line);
            let (name, value) = line.trim_start_matches('\u{feff}').split_once(':')?;
            Some((name.to_owned(), value.trim().to_owned()))
        };
        Self(lines.into_iter().filter_map(header).collect())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|header| header.0.eq_ignore_ascii_case(name)).map(|header| &*header.1)
    }

    /// Returns the paths in the `Class-Path` header, which lists URLs. Remote URLs are left out.
    pub(crate) fn class_path(&self) -> impl Iterator<Item = String> {
        let urls = self.get("Class-Path").unwrap_or_default().split_whitespace();
        let paths = urls.map(|url| url.strip_prefix("file:").unwrap_or(url));
        paths.filter(|path| !path.contains("://")).map(|path| path.replace("%20", " "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folded_lines_are_joined_and_later_sections_ignored() {
        let text =
            b"class-path: a%20b.jar http://h/x.jar c\xc3\r\n \xa9.jar\r\n\r\nMain-Class: X\r\n";
        let manifest = Manifest::parse(text);
        assert_eq!(Vec::from_iter(manifest.class_path()), ["a b.jar", "cé.jar"]);
        assert_eq!(manifest.get("Main-Class"), None);
    }
}
