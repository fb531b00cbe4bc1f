//! Plurals for messages.

/// `counted(1, "test")` is "1 test", and `counted(2, "test")` is "2 tests".
pub fn counted(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with('x') || noun.ends_with("ch") { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}
