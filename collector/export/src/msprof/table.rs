//! `msprof_tx_<time>.csv`.
//!
//! Its rows are in order of start, but hold the end too. Rather than keep rows back for a range that may last
//! the whole run, a row is written at its start with a blank of fixed width, which its end fills.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use mstx_reader::{Context, Job, Name, Placement, Range, Start, ThreadId, Timestamp, Visitor, Walk};

use crate::digits::{TimeDigits, push_number};

const HEADER: &str = "Device_id,pid,tid,category,event_type,payload_type,payload_value,Start_time(us),\
    End_time(us),message_type,message,domain,Device Start_time(us),Device End_time(us)\n";
/// As wide as any time before the year 2286.
const BLANK: [u8; 20] = *b"0000000000000000.000";
/// Most ranges end while their row is still in memory.
const BUFFER_BYTES: usize = 1 << 20;

struct Rows<'a> {
    job: &'a Job,
    file: File,
    buffer: Vec<u8>,
    written: u64,
    digits: TimeDigits,
    scratch: Vec<u8>,
    result: io::Result<()>,
}

impl Rows<'_> {
    /// Returns where the row's end time goes, if it has one.
    #[inline]
    fn row(&mut self, thread: ThreadId, kind: &str, start: Timestamp, has_end: bool, label: &[u8]) -> u64 {
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush();
        }
        let row = &mut self.buffer;
        row.extend_from_slice(b"host,");
        push_number(row, self.job.process_of(thread).pid.into());
        row.push(b',');
        push_number(row, self.job.thread(thread).tid.into());
        row.extend_from_slice(kind.as_bytes());
        self.digits.push_microseconds(row, start.0);
        row.extend_from_slice(b"\t,");
        let blank = self.written + row.len() as u64;
        if has_end {
            row.extend_from_slice(&BLANK);
            row.push(b'\t');
        } else {
            row.extend_from_slice(b"N/A");
        }
        row.extend_from_slice(label);
        blank
    }

    #[inline]
    fn fill(&mut self, blank: u64, end: Timestamp) {
        self.scratch.clear();
        self.digits.push_microseconds(&mut self.scratch, end.0);
        let Some(padding) = BLANK.len().checked_sub(self.scratch.len()) else {
            self.result = Err(io::Error::other("a time is past the year 2286; use another format"));
            return;
        };
        let at = blank + padding as u64;
        match at.checked_sub(self.written) {
            Some(at) => self.buffer[at as usize..][..self.scratch.len()].copy_from_slice(&self.scratch),
            None if self.result.is_ok() => self.result = self.file.write_all_at(&self.scratch, at),
            None => {}
        }
    }

    fn flush(&mut self) {
        if self.result.is_ok() {
            self.result = self.file.write_all(&self.buffer);
        }
        self.written += self.buffer.len() as u64;
        self.buffer.clear();
    }
}

impl Visitor for Rows<'_> {
    /// The cells after the end time.
    type Label = Box<[u8]>;
    type Open = u64;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Box<[u8]> {
        self.scratch.clear();
        self.scratch.extend_from_slice(b",N/A");
        for text in [name.text, name.domain] {
            self.scratch.push(b',');
            mstx_views::push_csv_cell(&mut self.scratch, text);
        }
        self.scratch.extend_from_slice(b",N/A,N/A\n");
        self.scratch.as_slice().into()
    }

    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Box<[u8]>, _: &Context<'_, Self::Open>) {
        let blank = self.row(thread, ",N/A,marker,N/A,N/A,", time, true, label);
        self.fill(blank, time);
    }

    fn start(&mut self, start: &Start, label: &Box<[u8]>, _: &Context<'_, Self::Open>) -> u64 {
        let has_end = start.placement != Placement::Unfinished;
        self.row(start.thread, ",N/A,start/end,N/A,N/A,", start.time, has_end, label)
    }

    fn end(&mut self, range: &Range<'_>, blank: u64) {
        if let Some((end, _)) = range.end.filter(|_| range.start.placement != Placement::Unfinished) {
            self.fill(blank, end);
        }
    }

    fn is_done(&self) -> bool {
        self.result.is_err()
    }
}

pub(super) fn write(walk: &Walk<'_>, process: usize, path: &Path) -> io::Result<()> {
    let mut rows = Rows {
        job: walk.job,
        file: File::create(path)?,
        buffer: HEADER.into(),
        written: 0,
        digits: TimeDigits::default(),
        scratch: Vec::new(),
        result: Ok(()),
    };
    walk.in_order([process], &mut rows);
    rows.flush();
    rows.result
}
