//! Format 1's files of host samples. `docs/trace-format.md` specifies them.
//!
//! ```text
//! file    | magic | version | frame with a Header | frame with a Sample | ...
//! frame   | length | CRC-32 of the length | CRC-32 of the body | body, in postcard's wire format |
//! ```

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use mstx_store::Problem;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Launcher, Missing, Sample, Storage};

const MAGIC: &[u8; 8] = b"MSTXHOST";
const VERSION: u32 = 1;
const MAX_BODY_BYTES: u32 = 64 << 20;

#[derive(Deserialize)]
struct Header {
    nonce: u64,
    number: u64,
    wall_offset: i64,
    host: String,
    program: String,
    missing: Missing,
}

/// The launchers that wrote these files.
pub(crate) fn launchers_in(mut paths: Vec<PathBuf>, problems: &mut Vec<Problem>) -> Vec<Launcher> {
    // Of two copies of a file, such as a session and its backup, the longer is read.
    paths.sort_by_cached_key(|path| path.metadata().map(|file| file.len()).ok());
    let mut launchers = HashMap::<_, BTreeMap<_, _>>::new();
    for path in paths {
        match read_header(&path) {
            Ok((_, header)) => {
                drop(launchers.entry(header.nonce).or_default().insert(header.number, (header, path)))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => problems.push(Problem { path, message: error.to_string() }),
        }
    }
    let launcher = |files: BTreeMap<_, (Header, PathBuf)>| {
        let (mut headers, paths): (Vec<_>, Vec<_>) = files.into_values().unzip();
        let Header { nonce, number, wall_offset, host, program, .. } = headers.pop()?;
        let has_deleted_samples = number >= paths.len() as u64;
        Some(Launcher {
            host,
            program,
            wall_offset,
            has_deleted_samples,
            nonce,
            storage: Storage::UsageFiles(paths),
        })
    };
    launchers.into_values().filter_map(launcher).collect()
}

/// Visits the samples up to any damage. A last frame that a kill cut, or that is being written, is not damage.
pub(super) fn read(path: &Path, mut visit: impl FnMut(&Sample)) -> io::Result<()> {
    let (mut input, header) = read_header(path)?;
    visit(&Sample { missing: header.missing, ..Sample::default() });
    let (mut names, mut body) = (HashMap::new(), Vec::new());
    // An empty name is the last one that the file gave for that id.
    let mut complete = |is_thread: bool, id: u32, name: &mut String| {
        let known: &mut String = names.entry((is_thread, id)).or_default();
        if name.is_empty() { name.clone_from(known) } else { known.clone_from(name) }
    };
    loop {
        let mut sample: Sample = match read_frame(&mut input, &mut body) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            result => result?,
        };
        for process in &mut sample.processes {
            complete(false, process.pid, &mut process.name);
            process.threads.iter_mut().for_each(|thread| complete(true, thread.tid, &mut thread.name));
        }
        visit(&sample);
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
        let bytes = include_bytes!("../../../../tests/fixtures/format-1-sessions/host.usage");
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(file.path(), bytes).unwrap();
            let mut found = Vec::new();
            read(file.path(), |sample| found.push(sample.clone())).map(|()| found)
        };
        let frame_end =
            |&start: &usize| Some(start + 12 + u32::from_le_bytes(*bytes[start..].first_chunk()?) as usize);
        let ends: Vec<_> = std::iter::successors(frame_end(&12), frame_end).collect();
        let samples = read(bytes).unwrap();
        assert!(samples.len() > 3);
        for length in ends[0]..=bytes.len() {
            let whole = ends.iter().filter(|&&end| end <= length).count();
            assert_eq!(read(&bytes[..length]).unwrap(), samples[..whole]);
        }
        for at in 0..bytes.len() {
            let mut damaged = *bytes;
            damaged[at] ^= 0x10;
            assert!(read(&damaged).is_err(), "byte {at}");
        }
    }
}
