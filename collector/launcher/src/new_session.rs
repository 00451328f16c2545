//! Making a session's folder, and finding out before the launch whether it can be recorded into.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use mstx_format::{MIN_SLOT_BYTES, TRACE_HEADER_BYTES};
use mstx_reader::archive::LOG_POINTER;
use mstx_reader::session::Options;
use mstx_store::{LauncherKey, Session, Settings, host};
use rustix::process::{Resource, getrlimit};

/// A trace file with one thread.
const SMALLEST_TRACE_BYTES: u64 = (TRACE_HEADER_BYTES + MIN_SLOT_BYTES) as u64;

/// A session that nothing has used yet. Unless it is kept, dropping it leaves no folder behind.
pub struct NewSession {
    /// Its files.
    pub session: Session,
    /// The settings, with the folder filled in.
    pub settings: Settings,
    made: MadeFolders,
}

#[derive(Default)]
struct MadeFolders {
    session: Option<PathBuf>,
    /// Innermost first.
    parents: Vec<PathBuf>,
}

impl NewSession {
    /// Makes a private folder inside `output`, which is made too if it is missing.
    pub fn create(output: &Path, options: Options) -> anyhow::Result<Self> {
        let mut settings = options.settings.clone();
        if let Some(bytes @ ..SMALLEST_TRACE_BYTES) = getrlimit(Resource::Fsize).current {
            anyhow::bail!(
                "`ulimit -f` allows files of {bytes} bytes, and a trace needs {SMALLEST_TRACE_BYTES}; raise it"
            );
        }
        let mut made = MadeFolders::default();
        let session = made.make(output).and_then(|folder| {
            mstx_store::check_margin(&File::open(&folder)?, SMALLEST_TRACE_BYTES)?;
            options.write(&folder)?;
            Session::join(&folder, &settings)
        });
        let session = session.map_err(|error| {
            anyhow!(
                "cannot record into {}: {}; choose another folder with --output",
                output.display(),
                cause(&error)
            )
        })?;
        if let Some(path) = &settings.log_path {
            let remedy =
                || format!("cannot log to {}; give --log-path a plain file of your own", path.display());
            mstx_store::log::check(path).with_context(remedy)?;
            fs::write(session.folder().join(LOG_POINTER), path.as_os_str().as_encoded_bytes())?;
        }
        settings.folder = Some(session.folder().to_owned());
        Ok(Self { session, settings, made })
    }

    /// Prepares it for a launcher, which follows the folder if it is moved, and serves processes that cannot open it.
    pub fn for_launcher(mut self) -> Self {
        let key = *self.settings.launcher.insert(LauncherKey::generate());
        self.session.hold(key);
        self
    }

    /// The session is in use, so its folder stays.
    pub fn keep(mut self) -> Session {
        self.made.session = None;
        self.made.parents.clear();
        self.session
    }
}

fn cause(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::StorageFull => "its disk is full, but for the 5% or 1 GiB that is left to the job".into(),
        ErrorKind::AlreadyExists | ErrorKind::NotADirectory => "it is not a folder".into(),
        _ => error.to_string(),
    }
}

impl MadeFolders {
    fn make(&mut self, output: &Path) -> io::Result<PathBuf> {
        let output = std::path::absolute(output)?;
        self.parents = output.ancestors().take_while(|path| !path.exists()).map(Path::to_owned).collect();
        fs::create_dir_all(&output)?;
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
        let folder = output.join(format!("mstx-{time}-{:08x}", host::nonce() as u32));
        DirBuilder::new().mode(0o700).create(&folder)?;
        Ok(self.session.insert(folder).clone())
    }
}

impl Drop for MadeFolders {
    fn drop(&mut self) {
        if let Some(folder) = &self.session {
            let _ = fs::remove_dir_all(folder);
        }
        // Only if they are empty, since other ranks may share them.
        for parent in &self.parents {
            let _ = fs::remove_dir(parent);
        }
    }
}
