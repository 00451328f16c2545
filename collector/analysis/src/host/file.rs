//! The file of host samples, with its encoder and decoder. `docs/trace-format.md` specifies it.
//!
//! ```text
//! file    | magic | version | frame with a Header | frame with a Sample | ...
//! frame   | length | CRC-32 of the length | CRC-32 of the body | body, in postcard's wire format |
//! ```
//!
//! Samples hold increases, not running totals, so a file needs no other.
#![allow(missing_docs, reason = "docs/trace-format.md describes each field")]

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const MAGIC: &[u8; 8] = b"MSTXHOST";
const VERSION: u32 = 1;
const MAX_BODY_BYTES: u32 = 64 << 20;

/// What was not collected, and why.
pub type Missing = Vec<(String, String)>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub nonce: u64,
    pub number: u64,
    pub wall_offset: i64,
    pub host: String,
    pub program: String,
    pub missing: Missing,
}

/// What happened in the `span_ns` up to `time`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub time: u64,
    pub span_ns: u64,
    pub processes: Vec<ProcessSample>,
    pub interfaces: Vec<InterfaceSample>,
    pub missing: Missing,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProcessSample {
    pub pid: u32,
    /// A time shortly before it started, which tells processes with equal pids apart.
    pub born: u64,
    pub name: String,
    pub counts: Counts,
    pub threads: Vec<ThreadSample>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub cpu_ns: Option<u64>,
    pub children_cpu_ns: Option<u64>,
    pub wait_ns: Option<u64>,
    pub resident_bytes: Option<u64>,
    pub read_bytes: Option<u64>,
    pub written_bytes: Option<u64>,
    pub storage_read_bytes: Option<u64>,
    pub storage_written_bytes: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ThreadSample {
    pub tid: u32,
    pub name: String,
    pub cpu_ns: u64,
    pub wait_ns: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InterfaceSample {
    pub name: String,
    pub received_bytes: u64,
    pub sent_bytes: u64,
}

impl Counts {
    /// Adds another process's counts of the same sample.
    pub(super) fn absorb(&mut self, other: &Self) {
        super::add(&mut self.cpu_ns, other.cpu_ns);
        super::add(&mut self.children_cpu_ns, other.children_cpu_ns);
        super::add(&mut self.wait_ns, other.wait_ns);
        super::add(&mut self.resident_bytes, other.resident_bytes);
        super::add(&mut self.read_bytes, other.read_bytes);
        super::add(&mut self.written_bytes, other.written_bytes);
        super::add(&mut self.storage_read_bytes, other.storage_read_bytes);
        super::add(&mut self.storage_written_bytes, other.storage_written_bytes);
    }
}

impl Sample {
    /// The name of each process and thread, keyed by whether it is a thread and its id.
    fn names(&mut self) -> impl Iterator<Item = ((bool, u32), &mut String)> {
        self.processes.iter_mut().flat_map(|process| {
            let threads = process.threads.iter_mut().map(|thread| ((true, thread.tid), &mut thread.name));
            std::iter::once(((false, process.pid), &mut process.name)).chain(threads)
        })
    }
}

/// Encodes one file. It leaves out the names that the file already has.
#[derive(Debug, Default)]
pub struct Encoder {
    names: HashMap<(bool, u32), String>,
}

impl Encoder {
    /// Appends the start of a file.
    pub fn begin(header: &Header, bytes: &mut Vec<u8>) -> io::Result<Self> {
        bytes.extend(MAGIC.iter().chain(&VERSION.to_le_bytes()));
        push_frame(header, bytes).map(|()| Self::default())
    }

    /// Appends a sample.
    pub fn push(&mut self, mut sample: Sample, bytes: &mut Vec<u8>) -> io::Result<()> {
        for (key, name) in sample.names() {
            if self.names.get(&key) == Some(name) {
                name.clear();
            } else {
                self.names.insert(key, name.clone());
            }
        }
        push_frame(&sample, bytes)
    }
}

fn push_frame(body: &impl Serialize, bytes: &mut Vec<u8>) -> io::Result<()> {
    let body = postcard::to_allocvec(body).map_err(io::Error::other)?;
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    let words = [length, crc32fast::hash(&length.to_le_bytes()), crc32fast::hash(&body)];
    bytes.extend(words.into_iter().flat_map(u32::to_le_bytes).chain(body));
    Ok(())
}

/// A file whose header is sound. It is opened for each reading, since a job may have very many.
pub(super) struct UsageFile {
    pub path: PathBuf,
    pub bytes: u64,
    pub header: Header,
}

impl UsageFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (input, header) = read_header(path)?;
        Ok(Self { path: path.to_owned(), bytes: input.get_ref().metadata()?.len(), header })
    }

    /// Visits the samples up to any damage. A last frame that a kill cut, or that is being written, is not damage.
    pub fn read(&self, mut visit: impl FnMut(&Sample)) -> io::Result<()> {
        let (mut input, _) = read_header(&self.path)?;
        let (mut names, mut body) = (HashMap::new(), Vec::new());
        loop {
            let mut sample: Sample = match read_frame(&mut input, &mut body) {
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
                result => result?,
            };
            for (key, name) in sample.names() {
                let known: &mut String = names.entry(key).or_default();
                if name.is_empty() { name.clone_from(known) } else { known.clone_from(name) }
            }
            visit(&sample);
        }
    }
}

fn read_header(path: &Path) -> io::Result<(BufReader<File>, Header)> {
    let explain = |error: io::Error| match error.kind() {
        ErrorKind::UnexpectedEof => io::Error::other("cut short; its host samples are lost"),
        _ => error,
    };
    let mut input = BufReader::new(File::open(path)?);
    let mut magic = [0; 8];
    input.read_exact(&mut magic).map_err(explain)?;
    if magic != *MAGIC {
        return Err(io::Error::other("not a file of host samples"));
    }
    match read_word(&mut input).map_err(explain)? {
        VERSION => read_frame(&mut input, &mut Vec::new()).map(|header| (input, header)).map_err(explain),
        other => {
            Err(io::Error::other(format!("host samples of version {other}; read them with a newer mstx")))
        }
    }
}

fn read_word(input: &mut impl Read) -> io::Result<u32> {
    let mut word = [0; 4];
    input.read_exact(&mut word).map(|()| u32::from_le_bytes(word))
}

fn read_frame<T: DeserializeOwned>(input: &mut impl Read, body: &mut Vec<u8>) -> io::Result<T> {
    let damaged = || io::Error::other("damaged; the host samples after the damage are lost");
    let (length, length_check, check) = (read_word(input)?, read_word(input)?, read_word(input)?);
    if crc32fast::hash(&length.to_le_bytes()) != length_check || length > MAX_BODY_BYTES {
        return Err(damaged());
    }
    body.resize(length as usize, 0);
    input.read_exact(body)?;
    (crc32fast::hash(body) == check).then(|| postcard::from_bytes(body).ok()).flatten().ok_or_else(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_keeps_whole_samples_and_every_flipped_byte_is_noticed() {
        let thread = ThreadSample { tid: 7, name: "worker".into(), cpu_ns: 5, wait_ns: Some(1) };
        let process =
            ProcessSample { pid: 7, name: "app".into(), threads: vec![thread], ..Default::default() };
        let samples =
            [1, 2, 3].map(|time| Sample { time, processes: vec![process.clone()], ..Sample::default() });
        let mut bytes = Vec::new();
        let mut encoder = Encoder::begin(&Header::default(), &mut bytes).unwrap();
        let start = bytes.len();
        let ends =
            samples.clone().map(|sample| encoder.push(sample, &mut bytes).map(|()| bytes.len()).unwrap());
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(file.path(), bytes).unwrap();
            let mut found = Vec::new();
            UsageFile::open(file.path())?.read(|sample| found.push(sample.clone())).map(|()| found)
        };
        for length in start..=bytes.len() {
            let whole = ends.iter().filter(|&&end| end <= length).count();
            assert_eq!(read(&bytes[..length]).unwrap(), samples[..whole]);
        }
        for at in 0..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[at] ^= 0x10;
            assert!(read(&damaged).is_err(), "byte {at}");
        }
    }
}
