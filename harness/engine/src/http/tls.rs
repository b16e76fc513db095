//! TLS, trusting the system's roots and those of a file.

use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls_platform_verifier::Verifier;
use tokio_rustls::TlsConnector;

use super::{Error, Socket};

pub(super) struct Tls(TlsConnector);

impl Tls {
    pub fn new(ca_file: Option<&Path>) -> Result<Self, Error> {
        let unusable = |cause: rustls::Error| Error::Setup(format!("cannot set up TLS: {cause}"));
        let provider = provider();
        let roots = ca_file.map(read_roots).transpose()?.unwrap_or_default();
        let verifier = Verifier::new_with_extra_roots(roots, provider.clone()).map_err(unusable)?;
        let mut config = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(unusable)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Self(Arc::new(config).into()))
    }

    pub async fn secure(&self, host: &str, socket: Box<dyn Socket>) -> Result<Box<dyn Socket>, Error> {
        let host = host.to_owned();
        let name =
            ServerName::try_from(host.clone()).map_err(|cause| Error::Setup(format!("{host}: {cause}")))?;
        match self.0.connect(name, socket).await {
            Ok(socket) => Ok(Box::new(socket)),
            Err(error) => Err(match error.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(cause)) => {
                    Error::Certificate { host, cause: cause.to_string() }
                }
                _ => Error::Tls { host, cause: error.to_string() },
            }),
        }
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds much faster than aws-lc")]
pub(super) fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn read_roots(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let unusable = |cause: &dyn ToString| Error::Setup(format!("{}: {}", path.display(), cause.to_string()));
    let text = std::fs::read_to_string(path).map_err(|cause| unusable(&cause))?;
    let roots = CertificateDer::pem_slice_iter(text.trim_start_matches('\u{feff}').as_bytes());
    let roots: Vec<_> = roots.collect::<Result<_, _>>().map_err(|cause| unusable(&cause))?;
    if roots.is_empty() { Err(unusable(&"it holds no PEM certificate")) } else { Ok(roots) }
}
