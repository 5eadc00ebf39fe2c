//! File contents, stored once each under their SHA-256.
//!
//! A large file is stored in chunks, so that a small change to it takes little room. Where the file
//! system can share blocks between files, it is cloned whole instead.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use fastcdc::v2020::StreamCDC;
use sha2::{Digest, Sha256};
use tempfile::TempPath;

use super::{Store, append_line, lock, with_folders};
use crate::files::is_absence;

/// A file of at least this size is cloned or chunked.
const LARGE: u64 = 2 << 20;
/// The least, usual and greatest size of a chunk.
const CHUNK_SIZES: [usize; 3] = [128 << 10, 512 << 10, 2 << 20];
/// After an object's name: the file that lists its chunks.
const CHUNK_LIST: &str = ".chunks";
/// For more new objects than this, syncing the whole file system is quicker than syncing each.
const SYNCED_ONE_BY_ONE: usize = 16;

/// Hashes whatever is read from `source`, while copying it to `sink`.
pub fn copy_hashed(source: &mut dyn Read, sink: &mut dyn Write) -> io::Result<String> {
    let mut hasher = Sha256::new();
    hash_into(&mut hasher, source, sink)?;
    Ok(hex::encode(hasher.finalize()))
}

fn hash_into(hasher: &mut Sha256, source: &mut dyn Read, sink: &mut dyn Write) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        let count = source.read(&mut buffer)?;
        if count == 0 {
            return Ok(());
        }
        hasher.update(&buffer[..count]);
        sink.write_all(&buffer[..count])?;
    }
}

/// New objects on their way into the store. While one exists, no sweep removes anything.
pub struct Batch<'a> {
    store: &'a Store,
    /// Each gets its name only once it is on disk, so that a name never stands for less.
    written: Vec<(TempPath, String)>,
    names: HashSet<String>,
    new_bytes: u64,
    _lock: File,
}

impl Batch<'_> {
    /// Stores what is in an open file of about `size` bytes, and returns its name.
    pub fn put_file(&mut self, file: &mut File, size: u64) -> io::Result<String> {
        if size < LARGE {
            let mut bytes = Vec::with_capacity(usize::try_from(size).unwrap_or(0) + 1);
            file.take(u64::MAX).read_to_end(&mut bytes)?;
            return self.put(&bytes);
        }
        match self.put_clone(file)? {
            Some(name) => Ok(name),
            None => self.put_chunks(file),
        }
    }

    pub fn put(&mut self, bytes: &[u8]) -> io::Result<String> {
        let name = hex::encode(Sha256::digest(bytes));
        self.write(&name, bytes)?;
        Ok(name)
    }

    fn has(&self, name: &str) -> bool {
        self.names.contains(name) || self.store.objects().join(name).exists()
    }

    fn temporary(&self) -> io::Result<tempfile::NamedTempFile> {
        let folder = self.store.objects();
        with_folders(&folder.join("any"), || tempfile::NamedTempFile::new_in(&folder))
    }

    fn write(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        if !self.has(name) {
            let mut temporary = self.temporary()?;
            temporary.write_all(bytes)?;
            self.keep(temporary.into_temp_path(), name, bytes.len() as u64);
        }
        Ok(())
    }

    fn keep(&mut self, temporary: TempPath, name: &str, size: u64) {
        self.written.push((temporary, name.to_owned()));
        self.names.insert(name.to_owned());
        self.new_bytes += size;
    }

    /// `None` where the file system cannot clone.
    fn put_clone(&mut self, file: &File) -> io::Result<Option<String>> {
        let mut clone = self.temporary()?;
        if clone_into(file, clone.as_file()).is_err() {
            return Ok(None);
        }
        clone.rewind()?;
        let name = copy_hashed(&mut clone, &mut io::sink())?;
        if !self.has(&name) {
            let size = clone.as_file().metadata()?.len();
            clone.as_file().set_permissions(fs::Permissions::from_mode(0o600))?;
            self.keep(clone.into_temp_path(), &name, size);
        }
        Ok(Some(name))
    }

    fn put_chunks(&mut self, file: &mut File) -> io::Result<String> {
        let [least, usual, greatest] = CHUNK_SIZES;
        let mut whole = Sha256::new();
        let mut list = String::new();
        for chunk in StreamCDC::new(file, least, usual, greatest) {
            let bytes = chunk?.data;
            whole.update(&bytes);
            list.push_str(&self.put(&bytes)?);
            list.push('\n');
        }
        let name = hex::encode(whole.finalize());
        self.write(&format!("{name}{CHUNK_LIST}"), list.as_bytes())?;
        Ok(name)
    }

    /// Puts the new objects on disk, and then gives them their names.
    pub fn commit(&mut self) -> io::Result<()> {
        if self.written.is_empty() {
            return Ok(());
        }
        let folder = File::open(self.store.objects())?;
        if self.written.len() <= SYNCED_ONE_BY_ONE || sync_file_system(&folder).is_err() {
            for (temporary, _) in &self.written {
                File::open(temporary)?.sync_data()?;
            }
        }
        for (temporary, name) in self.written.drain(..) {
            temporary.persist(self.store.objects().join(name))?;
        }
        folder.sync_all()?;
        append_line(&self.store.usage_file(), &std::mem::take(&mut self.new_bytes))
    }
}

#[cfg(target_os = "linux")]
fn clone_into(source: &File, clone: &File) -> io::Result<()> {
    Ok(rustix::fs::ioctl_ficlone(clone, source)?)
}

#[cfg(target_os = "linux")]
fn sync_file_system(folder: &File) -> io::Result<()> {
    Ok(rustix::fs::syncfs(folder)?)
}

#[cfg(not(target_os = "linux"))]
fn clone_into(_: &File, _: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(target_os = "linux"))]
fn sync_file_system(_: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

impl Store {
    pub(super) fn objects(&self) -> PathBuf {
        self.root.join("saved/objects")
    }

    pub fn begin_batch(&self) -> io::Result<Batch<'_>> {
        let file = self.saves_lock()?;
        if !lock(&file, true) {
            return Err(io::Error::other("the store of copies is busy"));
        }
        Ok(Batch {
            store: self,
            written: Vec::new(),
            names: HashSet::new(),
            new_bytes: 0,
            _lock: file,
        })
    }

    /// The names of the chunks of an object that is stored in chunks.
    fn chunks_of(&self, name: &str) -> io::Result<Option<Vec<String>>> {
        match fs::read_to_string(self.objects().join(format!("{name}{CHUNK_LIST}"))) {
            Ok(list) => Ok(Some(list.lines().map(str::to_owned).collect())),
            Err(error) if is_absence(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The names of the files that an object is stored in.
    pub(super) fn files_of_object(&self, name: &str) -> io::Result<Vec<String>> {
        let mut files = vec![name.to_owned()];
        if let Some(chunks) = self.chunks_of(name)? {
            files.push(format!("{name}{CHUNK_LIST}"));
            files.extend(chunks);
        }
        Ok(files)
    }

    /// False once it has expired.
    pub fn has_object(&self, name: &str) -> bool {
        let folder = self.objects();
        folder.join(name).exists() || folder.join(format!("{name}{CHUNK_LIST}")).exists()
    }

    /// Writes stored content to `sink`. An error if it is not what was stored.
    pub fn copy_object(&self, name: &str, sink: &mut dyn Write) -> io::Result<()> {
        let parts = self.chunks_of(name)?.unwrap_or_else(|| vec![name.to_owned()]);
        let mut hasher = Sha256::new();
        for part in parts {
            hash_into(&mut hasher, &mut File::open(self.objects().join(part))?, sink)?;
        }
        if hex::encode(hasher.finalize()) != name {
            return Err(io::Error::other("the saved copy is damaged"));
        }
        Ok(())
    }
}
