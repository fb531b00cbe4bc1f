//! What the name of a file says about its content.

use std::path::Path;

use crate::is_among;
use crate::names::{is_secret_name, words};

const PRIVATE_PREFIXES: &str = ".env id_dsa id_ecdsa id_ed25519 id_rsa";
const PRIVATE_NAMES: &str = ".dockercfg .htpasswd .my.cnf .netrc .npmrc .pgpass .pypirc .s3cfg \
    _netrc kubeconfig local.properties";
/// Files with these stems are private even if they are source code.
const PRIVATE_STEMS: &str = "credentials local_settings passwords secret secrets settings_local";
const PRIVATE_EXTENSIONS: &str =
    "env jks kdbx key keystore local ovpn p12 p8 pem pfx ppk tfstate tfvars";
const PRIVATE_DIRS: &str = ".aws .docker .gnupg .kube .secrets .ssh secrets";
const SETTINGS_WORDS: &str = "conf config configuration env local settings";
const SOURCE_EXTENSIONS: &str =
    "c cc cjs cpp cs go gradle groovy h hpp java js jsx kt kts mjs php py rb rs scala ts tsx";
const CONFIG_EXTENSIONS: &str = "cfg cnf conf ini json properties sh toml yaml yml";

/// Whether an untracked file looks private. The path is relative to the project's root.
pub fn is_private_path(path: &Path) -> bool {
    let name = lowercase_name(path);
    let stem = name.trim_start_matches('.').split('.').next().unwrap_or_default();
    let mut dirs = path.ancestors().skip(1).map(lowercase_name);
    PRIVATE_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
        || is_among(&name, PRIVATE_NAMES)
        || is_among(stem, PRIVATE_STEMS)
        || name.split('.').skip(1).any(|extension| is_among(extension, PRIVATE_EXTENSIONS))
        || dirs.any(|dir| is_among(&dir, PRIVATE_DIRS))
        // `client_secret.json` holds a secret, but `reset_password.py` only deals with one.
        || is_secret_name(stem) && is_data(path)
}

/// Whether the file looks like the settings of one machine or one user.
pub fn is_settings_path(path: &Path) -> bool {
    is_source_or_config(path)
        && words(&lowercase_name(path)).iter().any(|word| is_among(word, SETTINGS_WORDS))
}

pub fn is_source_or_config(path: &Path) -> bool {
    is_source(path) || has_extension(path, CONFIG_EXTENSIONS)
}

pub fn is_table(path: &Path) -> bool {
    has_extension(path, "csv tsv")
}

/// Whether the name says that the file is text, unlike that of a key store or an encrypted copy.
pub fn is_text_path(path: &Path) -> bool {
    let name = lowercase_name(path);
    let is_dotenv = name.starts_with(".env") && !has_extension(path, "age enc gpg swo swp");
    is_dotenv
        || is_among(&name, PRIVATE_NAMES)
        || is_source_or_config(path)
        || is_table(path)
        || has_extension(path, "env tfvars txt")
}

pub(crate) fn is_source(path: &Path) -> bool {
    has_extension(path, SOURCE_EXTENSIONS)
}

fn is_data(path: &Path) -> bool {
    path.extension().is_none()
        || has_extension(path, "txt")
        || has_extension(path, CONFIG_EXTENSIONS)
}

pub(crate) fn has_extension(path: &Path, extensions: &str) -> bool {
    path.extension().is_some_and(|own| is_among(&own.to_string_lossy().to_lowercase(), extensions))
}

fn lowercase_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
