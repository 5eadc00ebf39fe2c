//! Who may call the HTTP service.

use std::net::IpAddr;

use axum::http::{HeaderMap, StatusCode};
use subtle::ConstantTimeEq;

use crate::store::digest;

/// Whether `host`, which may have a port, is this machine.
pub fn is_loopback(host: &str) -> bool {
    let port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = port.map_or(host, |(name, _)| name);
    name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
}

/// Why a request is turned away, if it is. Without a token, `Host` and `Origin` are what keeps a
/// web page from reaching a service on loopback.
pub(super) fn refusal(
    headers: &HeaderMap,
    token: Option<&str>,
) -> Option<(StatusCode, &'static str)> {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_local =
        |origin: &str| origin.split_once("://").is_some_and(|(_, host)| is_loopback(host));
    if !header("origin").is_none_or(is_local) {
        return Some((StatusCode::FORBIDDEN, "requests from web pages are not accepted"));
    }
    let Some(token) = token else {
        let is_foreign = !header("host").is_some_and(is_loopback);
        return is_foreign.then_some((StatusCode::FORBIDDEN, "the Host header must name loopback"));
    };
    let given = header("authorization").and_then(|it| it.split_once(' '));
    let given =
        given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).unwrap_or_default().1;
    let is_right: bool = digest(given).as_bytes().ct_eq(digest(token).as_bytes()).into();
    (!is_right).then_some((StatusCode::UNAUTHORIZED, "send `Authorization: Bearer` with the token"))
}
