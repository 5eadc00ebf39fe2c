//! The one HTTP client. It follows no redirect unless a request asks it to.

use std::net::IpAddr;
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

/// Whether `host`, which may have a port, is this machine.
pub fn is_loopback(host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    name.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}
