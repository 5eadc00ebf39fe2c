//! The report as one HTML file that needs nothing else.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use sha2::{Digest, Sha256};

use super::Report;

const TEMPLATE: &str = include_str!("../../report/page.html");
const STYLE: &str = include_str!("../../report/page.css");
const SCRIPTS: [&str; 2] =
    [include_str!("../../report/vendor/chart.umd.min.js"), include_str!("../../report/page.js")];

pub fn write_page(report: &Report, file: &Path) -> io::Result<()> {
    let allowed =
        |source: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(source)));
    // The browser then runs only these scripts and fetches nothing, whatever the data holds.
    let policy = format!(
        "default-src 'none'; img-src data:; style-src {}; script-src {}",
        allowed(STYLE),
        SCRIPTS.map(allowed).join(" ")
    );
    let scripts = SCRIPTS.map(|source| format!("<script>{source}</script>\n")).concat();
    let head = format!(
        "<meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\n<style>{STYLE}</style>"
    );
    let (before, after) =
        TEMPLATE.split_once("<!-- scripts -->").expect("the template has a place for scripts");
    let mut page = BufWriter::new(File::create(file)?);
    page.write_all(before.replacen("<!-- head -->", &head, 1).as_bytes())?;
    page.write_all(b"<script type=\"application/json\" id=\"data\">")?;
    report.serialize(&mut Serializer::with_formatter(&mut page, InScript))?;
    write!(page, "</script>\n{scripts}{after}")?;
    page.flush()
}

/// JSON without a `<`, which could end the element that it is in.
struct InScript;

impl Formatter for InScript {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        writer.write_all(fragment.replace('<', "\\u003c").as_bytes())
    }
}
