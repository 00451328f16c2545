//! Appending samples to the session's files, within its size limit.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use mstx_analysis::host::file::{Encoder, Header, Sample};
use mstx_store::{Session, names};

/// Bounds the encoder's table of names, and what one damaged byte costs.
const MAX_FILE_BYTES: u64 = 16 << 20;

struct Part {
    path: PathBuf,
    file: File,
    encoder: Encoder,
    bytes: u64,
}

/// It buffers nothing, so a kill loses only the time since the last sample.
pub struct Writer<'a> {
    session: &'a Session,
    /// That of the next file.
    header: Header,
    part: Option<Part>,
    /// Why samples were lost since the last one that was written.
    failure: Option<String>,
}

impl<'a> Writer<'a> {
    pub fn new(session: &'a Session, header: Header) -> Self {
        Self { session, header, part: None, failure: None }
    }

    /// Returns the first error of a run of them. The next sample that can be written tells readers.
    pub fn write(&mut self, mut sample: Option<Sample>) -> Option<io::Error> {
        if let (Some(sample), Some(failure)) = (&mut sample, &self.failure) {
            sample.missing.push(("part of the host's usage".into(), failure.clone()));
        }
        match self.append(sample) {
            Ok(()) => self.failure = None,
            // Reports state the limit.
            Err(error) if error.kind() == ErrorKind::QuotaExceeded && self.session.control().is_full() => {}
            Err(error) => return self.failure.replace(error.to_string()).is_none().then_some(error),
        }
        None
    }

    /// After an error the file may end in half a sample, so the next one goes to a new file.
    fn append(&mut self, sample: Option<Sample>) -> io::Result<()> {
        let max_bytes = self.session.segment_bytes().min(MAX_FILE_BYTES);
        // A storage limit may have deleted it.
        let part = self.part.take().filter(|part| part.bytes < max_bytes && part.path.exists());
        let mut part = match part {
            Some(part) => part,
            None => self.begin()?,
        };
        if let Some(sample) = sample {
            let mut bytes = Vec::new();
            part.encoder.push(sample, &mut bytes)?;
            self.put(&mut part, &bytes)?;
        }
        self.part = Some(part);
        Ok(())
    }

    fn begin(&mut self) -> io::Result<Part> {
        let mut bytes = Vec::new();
        let encoder = Encoder::begin(&self.header, &mut bytes)?;
        let path = self.session.folder().join(format!("{}.{}.usage", names::host_key(), self.header.number));
        let mut part = Part { file: mstx_store::create_private(&path)?, path, encoder, bytes: 0 };
        self.put(&mut part, &bytes).inspect_err(|_| drop(std::fs::remove_file(&part.path)))?;
        self.header.number += 1;
        Ok(part)
    }

    fn put(&self, part: &mut Part, bytes: &[u8]) -> io::Result<()> {
        mstx_store::check_margin(&part.file, bytes.len() as u64)?;
        self.session.reserve(bytes.len() as u64)?;
        part.bytes += bytes.len() as u64;
        part.file.write_all(bytes)
    }
}
