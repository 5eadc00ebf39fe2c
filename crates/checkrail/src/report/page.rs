//! The report as one HTML file that needs nothing else.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use super::Report;

const TEMPLATE: &str = include_str!("../../report/page.html");
const STYLE: &str = include_str!("../../report/page.css");
const SCRIPTS: [&str; 2] =
    [include_str!("../../report/vendor/chart.umd.min.js"), include_str!("../../report/page.js")];

pub fn page(report: &Report) -> serde_json::Result<String> {
    let allowed =
        |source: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(source)));
    // The browser then runs only these scripts and fetches nothing, whatever the data holds.
    let policy = format!(
        "default-src 'none'; img-src data:; style-src {}; script-src {}",
        allowed(STYLE),
        SCRIPTS.map(allowed).join(" ")
    );
    let data = serde_json::to_string(report)?.replace('<', "\\u003c");
    let scripts = SCRIPTS.map(|source| format!("<script>{source}</script>\n")).concat();
    let head = format!(
        "<meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\n<style>{STYLE}</style>"
    );
    let tail = format!("<script type=\"application/json\" id=\"data\">{data}</script>\n{scripts}");
    Ok(TEMPLATE.replacen("<!-- head -->", &head, 1).replacen("<!-- scripts -->", &tail, 1))
}
