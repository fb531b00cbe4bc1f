//! Which variables, keys and flags look as if they hold a secret.

use crate::is_among;

const SECRET_WORDS: &str = "auth authorization bearer cookie credential credentials creds jwt pass \
    pat pw salt secrets sig signature webhook";
/// These also count at the end of a longer word, as in `PGPASSWORD`.
const SECRET_ENDINGS: &str =
    "accesskey apikey passphrase passwd password privatekey secret secretkey token";
/// Before `KEY`, these make it the key of a table.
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
    // The address of a webhook is all that it takes to use it.
    if is_description && !words.iter().any(|word| word == "webhook") {
        return false;
    }
    words.iter().enumerate().any(|(position, word)| match word.as_str() {
        // `PWD` alone is the working directory.
        "pwd" => position > 0,
        "key" => position > 0 && !is_among(&words[position - 1], PUBLIC_KEYS),
        _ => {
            is_among(word, SECRET_WORDS)
                || SECRET_ENDINGS.split(' ').any(|ending| word.ends_with(ending))
        }
    })
}

/// `DB_PASSWORD2`, `db.password` and `dbPassword` all give `db` and `password`.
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
