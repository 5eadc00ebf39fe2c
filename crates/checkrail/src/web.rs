//! The one HTTP client. It follows no redirect unless a request asks it to.

use std::sync::{Arc, LazyLock};

use ureq::tls::TlsConfig;

pub static AGENT: LazyLock<ureq::Agent> = LazyLock::new(|| {
    #[expect(deprecated, reason = "the alternative, aws-lc, is a large C library in every hook")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider).build();
    // A redirect would take a reviewer's text and key to a server that nobody has trusted.
    let config = ureq::Agent::config_builder().max_redirects(0).http_status_as_error(false);
    config
        .tls_config(tls)
        .user_agent(concat!("checkrail/", env!("CARGO_PKG_VERSION")))
        .build()
        .into()
});
