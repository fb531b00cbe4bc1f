//! The names of Python packages.

pub(super) fn required_name(requirement: &str) -> String {
    let end = requirement.find(|it: char| !it.is_alphanumeric() && !"-_.".contains(it));
    normalized(&requirement[..end.unwrap_or(requirement.len())])
}

/// Normalizes a name as PEP 503 specifies.
pub(super) fn normalized(name: &str) -> String {
    let parts = name.split(['-', '_', '.']).filter(|part| !part.is_empty());
    Vec::from_iter(parts).join("-").to_lowercase()
}
