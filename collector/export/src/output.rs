//! An output file that appears whole or not at all.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use mstx_format::{HeaderError, Identity};
use mstx_store::names::SessionFile;
use rustix::fs::{AtFlags, CWD, Mode, OFlags};

/// Where an export's bytes go. It is buffered.
#[derive(Debug)]
pub struct Output {
    file: BufWriter<File>,
    is_terminal: bool,
    bytes_written: u64,
}

/// Lets `write` fill the file at `path`, or standard output if that is `-`.
///
/// A file takes its name only once `write` has succeeded; devices and pipes are written in place. A trace file, or
/// one of `inputs`, is refused. Returns `None` if a pipe's reader left early. Errors name the path.
pub fn write_output<T>(
    path: &Path,
    inputs: &[PathBuf],
    write: impl FnOnce(&mut Output) -> io::Result<T>,
) -> io::Result<Option<T>> {
    match fill(path, inputs, write) {
        Ok(product) => Ok(Some(product)),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(None),
        Err(error) if path == Path::new("-") => Err(cannot_write(Path::new("standard output"), &error)),
        Err(error) => Err(cannot_write(path, &error)),
    }
}

pub(crate) fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}

fn fill<T>(
    path: &Path,
    inputs: &[PathBuf],
    write: impl FnOnce(&mut Output) -> io::Result<T>,
) -> io::Result<T> {
    let run = |file: File| {
        let mut output =
            Output { is_terminal: file.is_terminal(), file: BufWriter::new(file), bytes_written: 0 };
        let product = write(&mut output)?;
        io::Result::Ok((product, output.file.into_inner()?))
    };
    if path == Path::new("-") || path == Path::new("/dev/stdout") {
        return Ok(run(io::stdout().as_fd().try_clone_to_owned()?.into())?.0);
    }
    let existing = path.metadata().ok();
    if path.as_os_str().as_encoded_bytes().ends_with(b"/") || existing.as_ref().is_some_and(Metadata::is_dir)
    {
        return Err(io::Error::other("it is a folder; name a file"));
    }
    let is_descriptor = ["/dev/stderr", "/dev/fd", "/proc"].iter().any(|prefix| path.starts_with(prefix));
    if is_descriptor || existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return Ok(run(File::options().append(true).open(path)?)?.0);
    }
    // A link keeps pointing where it did.
    let path = &path.canonicalize().or_else(|_| std::path::absolute(path))?;
    refuse_traces(path, existing.as_ref(), inputs)?;
    let folder = path.parent().unwrap_or(path);
    let mut names = tempfile::Builder::new();
    names.prefix(".mstx-").suffix(".partial").permissions(Permissions::from_mode(0o666));
    let (file, name) = match unnamed_file(folder) {
        Some(file) => (file, None),
        None => {
            names.tempfile_in(folder).map(|file| file.into_parts()).map(|(file, name)| (file, Some(name)))?
        }
    };
    if let Some(existing) = existing {
        file.set_permissions(existing.permissions())?;
    }
    let (product, file) = run(file)?;
    let link =
        |name: &Path| Ok(rustix::fs::linkat(CWD, by_descriptor(&file), CWD, name, AtFlags::SYMLINK_FOLLOW)?);
    let name = match name {
        // Network file systems, which have no unnamed files, may report a failed write only now.
        Some(name) => file.sync_data().map(|()| name)?,
        None => names.make_in(folder, link)?.into_temp_path(),
    };
    name.persist(path)?;
    Ok(product)
}

/// A file that not even a kill leaves behind, where the system can give it a name later.
fn unnamed_file(folder: &Path) -> Option<File> {
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
    by_descriptor(&file).exists().then_some(file)
}

fn by_descriptor(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn refuse_traces(path: &Path, existing: Option<&Metadata>, inputs: &[PathBuf]) -> io::Result<()> {
    let refuse = |reason| Err(io::Error::other(format!("{reason}; choose another --output")));
    let identity = |file: &Metadata| (file.dev(), file.ino());
    let is_output =
        |input| fs::metadata(input).is_ok_and(|input| Some(identity(&input)) == existing.map(identity));
    let mut head = Vec::new();
    let has_head =
        File::open(path).and_then(|file| file.take(64).read_to_end(&mut head)).is_ok_and(|n| n > 0);
    if inputs.iter().any(is_output) {
        refuse("it is being read")
    } else if path.file_name().and_then(|name| SessionFile::parse(name.to_str()?)).is_some() {
        refuse("that is the name of a trace file")
    } else if has_head && !matches!(Identity::parse(&head), Err(HeaderError::NotATrace)) {
        refuse("it is a trace file")
    } else {
        Ok(())
    }
}

impl Output {
    /// Whether it is a terminal, where control characters are replaced, so binary formats cannot go.
    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// Its size so far.
    pub fn bytes_written(&self) -> u64 {
        self.bytes_written
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_terminal {
            let is_command = |character: char| character.is_control() && character != '\n';
            self.file.write_all(String::from_utf8_lossy(bytes).replace(is_command, "\u{fffd}").as_bytes())?;
        } else {
            self.file.write_all(bytes)?;
        }
        self.bytes_written += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
