//! Which variables, keys and flags look as if they hold a secret.

use crate::is_among;

const SECRET_WORDS: &str = "auth authorization bearer cookie credential credentials creds jwt pass \
    pat pw salt secrets sig signature webhook";
/// These also count at the end of a longer word, as in `PGPASSWORD`.
const SECRET_SUFFIXES: &str =
    "accesskey apikey passphrase passwd password privatekey secret secretkey token";
/// After one of these words, `KEY` means a lookup key or a public key, and not a secret.
const PUBLIC_KEYS: &str =
    "cache config dedup foreign group hash hot index lookup partition primary public sort";
/// A name that ends with one of these describes a secret, as `TOKEN_FILE` does.
const DESCRIPTIONS: &str = "algorithm backend class dir domain enabled endpoint env field file \
    format header helper host length method mode model name path policy prefix provider scheme \
    size sock socket store timeout ttl type uri url user username";

/// Whether a variable, a key or a flag of this name looks as if it holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let words = words(name);
    let is_description = words.last().is_some_and(|last| is_among(last, DESCRIPTIONS));
    // The URL of a webhook is a secret, because anyone who has the URL can use it.
    if is_description && !words.iter().any(|word| word == "webhook") {
        return false;
    }
    words.iter().enumerate().any(|(position, word)| match word.as_str() {
        // `PWD` alone is the working directory.
        "pwd" => position > 0,
        "key" => position > 0 && !is_among(&words[position - 1], PUBLIC_KEYS),
        _ => {
            is_among(word, SECRET_WORDS)
                || SECRET_SUFFIXES.split(' ').any(|suffix| word.ends_with(suffix))
        }
    })
}

/// Splits a name into lower-case words: `DB_PASSWORD2`, `db.password` and `dbPassword` all give
/// `db` and `password`.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lowercase = false;
    for letter in name.chars() {
        if follows_lowercase && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        follows_lowercase = letter.is_ascii_lowercase();
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
