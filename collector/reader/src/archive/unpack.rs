//! Reading an archive, which may come from anywhere.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};

use mstx_store::names::SessionFile;

use super::{MAX_ENTRIES, MAX_UNPACKED_BYTES, running};
use crate::Scratch;

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// What may lie between two files' contents. The tar library holds long names in memory.
const MAX_HEADER_BYTES: u64 = 1 << 20;
const BY_HAND: &str = "if you trust it, unpack it with `tar --zstd -xf` and read the folder";

pub(crate) fn is_archive(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == ZSTD_MAGIC
}

/// An archive's sessions, in a temporary folder that lasts as long as this does.
#[derive(Debug)]
pub(crate) struct Unpacked {
    archive: PathBuf,
    scratch: Scratch,
    /// Each folder of the archive, and the one made for it. No folder's name comes from the archive.
    folders: HashMap<PathBuf, PathBuf>,
}

/// Gives out no more bytes than it has been allowed.
struct Rationed<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(bytes)?;
        self.1.set(self.1.get().checked_sub(length as u64).ok_or(io::Error::other("a header is too long"))?);
        Ok(length)
    }
}

impl Unpacked {
    pub fn new(archive: &Path) -> io::Result<Self> {
        let scratch = Scratch::new(&std::env::temp_dir()).map_err(no_room)?;
        let mut unpacked = Self { archive: archive.into(), scratch, folders: HashMap::new() };
        let allowance = Cell::new(MAX_HEADER_BYTES);
        let mut tar = tar::Archive::new(Rationed(zstd::Decoder::new(File::open(archive)?)?, &allowance));
        let mut total = 0u64;
        for (number, entry) in (1..).zip(tar.entries().map_err(damaged)?) {
            let mut entry = entry.map_err(damaged)?;
            let headers = MAX_HEADER_BYTES - allowance.get();
            // An entry's first header is not counted, so that the limit is on the size of the files.
            total = total.saturating_add(entry.size()).saturating_add(headers.saturating_sub(2048));
            if total > MAX_UNPACKED_BYTES || number > MAX_ENTRIES {
                let gibibytes = MAX_UNPACKED_BYTES >> 30;
                return Err(io::Error::other(format!(
                    "it unpacks to over {gibibytes}.0 GiB or {MAX_ENTRIES} files; {BY_HAND}"
                )));
            }
            allowance.set(entry.size());
            match unpacked.place(&entry)? {
                Some(path) => extract(entry.size(), &mut entry, &path)?,
                None => drop(io::copy(&mut entry, &mut io::sink()).map_err(damaged)?),
            }
            allowance.set(MAX_HEADER_BYTES);
        }
        // The checksum is at the very end.
        io::copy(&mut tar.into_inner(), &mut io::sink()).map_err(damaged)?;
        Ok(unpacked)
    }

    /// Where an entry goes, if readers need it.
    fn place(&mut self, entry: &tar::Entry<'_, impl Read>) -> io::Result<Option<PathBuf>> {
        let (path, kind) = (entry.path().map_err(damaged)?, entry.header().entry_type());
        let is_inside =
            path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !is_inside || !(kind.is_file() || kind.is_dir()) || path.as_os_str().len() > 4096 {
            let name = path.to_string_lossy();
            let problem = format!(
                "its entry \"{name:.80}\" is not a plain file inside it; make it again with `mstx archive`"
            );
            return Err(io::Error::other(problem));
        }
        let is_needed = |name: &&str| {
            SessionFile::parse(name).is_some() || [running::NAME, crate::session::OPTIONS_FILE].contains(name)
        };
        let name = path.file_name().and_then(|name| name.to_str()).filter(is_needed);
        let (Some(name), Some(folder), true) = (name, path.parent(), kind.is_file()) else { return Ok(None) };
        if !self.folders.contains_key(folder) {
            let made = self.scratch.path().join(self.folders.len().to_string());
            fs::create_dir(&made).map_err(no_room)?;
            self.folders.insert(folder.into(), made);
        }
        Ok(Some(self.folders[folder].join(name)))
    }

    /// The folder that holds its sessions.
    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    /// Turns the path of something unpacked into one that means something to the user.
    pub fn explain(&self, path: &mut PathBuf) {
        if path == self.folder() {
            path.clone_from(&self.archive);
        } else if let Some((original, made)) = self.folders.iter().find(|(_, made)| path.starts_with(made)) {
            let rest = path.strip_prefix(made).unwrap_or(path);
            *path = self.archive.iter().chain(original).chain(rest).collect();
        }
    }
}

fn extract(size: u64, content: &mut impl Read, path: &Path) -> io::Result<()> {
    let file = mstx_store::create_private(path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists | ErrorKind::InvalidFilename | ErrorKind::InvalidInput => damaged(error),
        _ => no_room(error),
    })?;
    mstx_store::check_margin(&file, size).map_err(no_room)?;
    let mut file = BufWriter::with_capacity(size.min(1 << 20) as usize, file);
    let explain =
        |error: io::Error| if error.raw_os_error().is_some() { no_room(error) } else { damaged(error) };
    if io::copy(content, &mut file).map_err(explain)? < size {
        return Err(damaged(ErrorKind::UnexpectedEof.into()));
    }
    file.flush().map_err(no_room)
}

fn damaged(error: io::Error) -> io::Error {
    let cause = error.to_string();
    io::Error::other(format!(
        "the archive is cut or damaged (\"{cause:.80}\"); copy it again from where it was made"
    ))
}

fn no_room(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    io::Error::other(format!(
        "cannot unpack into {}: {error}; set TMPDIR to a folder with room",
        folder.display()
    ))
}
