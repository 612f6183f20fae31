//! Says why TLS refused a certificate, and what to do. rustls refuses some that kubectl accepts.

use std::{error::Error, io};

use rustls::CertificateError;

/// The error of rustls among the causes of `error`.
pub(crate) fn tls_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a rustls::Error> {
    // An I/O error does not name the one that it wraps as its source.
    let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
    error.downcast_ref().or_else(|| tls_error(wrapped.map(|inner| inner as _).or(error.source())?))
}

pub(super) fn advice(error: &kube::Error) -> Option<String> {
    let rustls::Error::InvalidCertificate(refusal) = tls_error(error)? else { return None };
    let detail = if let CertificateError::Other(other) = refusal { other.0.downcast_ref() } else { None };
    // The client's own is checked before any connection is made.
    let whose = if matches!(error, kube::Error::RustlsTls(_)) { "the client" } else { "the server's" };
    Some(match (refusal, detail) {
        (_, Some(webpki::Error::UnsupportedCertVersion)) => format!(
            "{whose} certificate is X.509 v1, and Peapod needs v3: sign it again with an extension, \
             as `openssl x509 -req -extfile <(echo basicConstraints=CA:FALSE)` does"
        ),
        (_, Some(webpki::Error::CaUsedAsEndEntity)) => {
            "the server presents an authority's certificate as its own, which Peapod cannot accept: \
             give the server one with basicConstraints=CA:FALSE, signed by that authority"
                .to_owned()
        }
        (CertificateError::UnknownIssuer | CertificateError::BadSignature, _) => {
            "the server's certificate is not signed by the kubeconfig's certificate-authority: \
             name the authority that signed it there, and not the server's own certificate"
                .to_owned()
        }
        (CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. }, _) => {
            format!("the server's {refusal}: correct server or tls-server-name in the kubeconfig")
        }
        _ => format!("{whose} certificate is refused: {refusal}; have it issued again"),
    })
}
