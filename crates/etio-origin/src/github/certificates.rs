//! The certificate authorities that etio trusts when it connects to GitHub.

use ureq::tls::{Certificate, RootCerts};

/// Returns this machine's root certificates. If it has none, as in a small container, Mozilla's are
/// used.
pub(super) fn trusted() -> RootCerts {
    let found = of_machine();
    if found.is_empty() { RootCerts::WebPki } else { RootCerts::new_with_certs(&found) }
}

/// Loads the certificates in `SSL_CERT_FILE` and `SSL_CERT_DIR`, or else those of the system.
#[cfg(target_os = "linux")]
fn of_machine() -> Vec<Certificate<'static>> {
    let found = rustls_native_certs::load_native_certs().certs;
    found.iter().map(|der| Certificate::from_der(der).to_owned()).collect()
}

/// Loads the certificates in `SSL_CERT_FILE`, or else those that macOS ships. The keychain is not
/// read.
#[cfg(target_os = "macos")]
fn of_machine() -> Vec<Certificate<'static>> {
    use ureq::tls::{PemItem, parse_pem};

    let path = std::env::var_os("SSL_CERT_FILE").unwrap_or_else(|| "/etc/ssl/cert.pem".into());
    let pem = std::fs::read(path).unwrap_or_default();
    let certificates = parse_pem(&pem).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate.to_owned()),
        _ => None,
    });
    certificates.collect()
}
