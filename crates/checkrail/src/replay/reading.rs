//! Streams a transcript in batches of lines, each batch parsed on every core.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use checkrail_engine::clients::transcripts::{self, Entry};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::Transcript;

const BATCH: u64 = 2 << 20;
/// The longest line, and the largest transcript that is one JSON document.
const LONGEST: u64 = 64 << 20;

fn parse(bytes: &[u8]) -> Option<Vec<Entry>> {
    let text = encoding_rs::UTF_8.decode_with_bom_removal(bytes).0;
    if text.trim_start().is_empty() { Some(Vec::new()) } else { transcripts::read(&text).ok() }
}

/// Each batch goes through `prepare` and then `take`. Returns how many lines were torn, or too
/// long.
pub fn batches<T: Send>(
    transcript: &Transcript,
    progress: &ProgressBar,
    mut prepare: impl FnMut(Vec<Entry>) -> T + Send,
    mut take: impl FnMut(T) + Send,
) -> io::Result<usize> {
    let mut file = BufReader::new(File::open(&transcript.path)?);
    let mut batch = Vec::new();
    let mut torn = 0;
    let start = file.fill_buf()?;
    let is_document = start
        .split(|&byte| byte == b'\n')
        .next()
        .is_some_and(|line| line.trim_ascii().ends_with(b"{") && line.len() < 8);
    if is_document {
        progress.inc(file.take(LONGEST).read_to_end(&mut batch)? as u64);
        let cut = || {
            io::Error::other(format!(
                "it is cut short, or one document of over {} MB",
                LONGEST >> 20
            ))
        };
        take(prepare(parse(&batch).ok_or_else(cut)?));
        return Ok(0);
    }
    let mut next = || -> io::Result<Option<T>> {
        let lines = read_batch(&mut file, &mut batch)?;
        progress.inc(batch.len() as u64);
        torn += lines.iter().filter(|entries| entries.is_none()).count();
        if batch.is_empty() {
            return Ok(None);
        }
        let entries = lines.into_iter().flatten().flatten().collect();
        Ok(Some(prepare(entries)))
    };
    let mut ready = next()?;
    while let Some(prepared) = ready {
        // One batch is followed in order while the next is prepared.
        ready = rayon::join(&mut next, || take(prepared)).0?;
    }
    Ok(torn)
}

fn read_batch(
    file: &mut BufReader<File>,
    batch: &mut Vec<u8>,
) -> io::Result<Vec<Option<Vec<Entry>>>> {
    batch.clear();
    file.take(BATCH).read_to_end(batch)?;
    if file.take(LONGEST).read_until(b'\n', batch)? as u64 == LONGEST {
        file.skip_until(b'\n')?;
    }
    let mut start = 0;
    let mut lines = Vec::new();
    for end in memchr::memchr_iter(b'\n', batch) {
        lines.push(&batch[start..end]);
        start = end;
    }
    lines.push(&batch[start..]);
    Ok(lines.into_par_iter().map(parse).collect())
}
