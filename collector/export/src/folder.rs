//! An output of many files, none of which appears until all are written.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::output::cannot_write;

/// Files wait in a hidden folder inside the output. Other writers may be adding theirs at the same time.
pub(crate) struct Folder<'a> {
    pub path: &'a Path,
    staging: &'a Path,
    /// Where each staged file goes, by its number.
    places: Mutex<Vec<PathBuf>>,
}

impl Folder<'_> {
    /// Where to write the file that will be at `place` in the folder.
    pub fn stage(&self, place: PathBuf) -> PathBuf {
        let mut places = self.places.lock().unwrap_or_else(PoisonError::into_inner);
        places.push(self.path.join(place));
        self.staging.join(places.len().to_string())
    }

    fn publish(self) -> io::Result<()> {
        let places = self.places.into_inner().unwrap_or_else(PoisonError::into_inner);
        places.iter().filter_map(|place| place.parent()).try_for_each(fs::create_dir_all)?;
        (1_usize..)
            .zip(places)
            .try_for_each(|(number, place)| fs::rename(self.staging.join(number.to_string()), place))
    }
}

/// Lets `write` add files to the folder at `path`, which is created if it is missing. Errors name the path.
pub(crate) fn write_folder<T>(
    path: &Path,
    write: impl FnOnce(&Folder<'_>) -> io::Result<T>,
) -> io::Result<T> {
    let is_new = !path.exists();
    if path == Path::new("-") || !(is_new || path.is_dir()) {
        return Err(cannot_write(path, &io::Error::other("this format is many files; name a folder")));
    }
    let fill = || {
        fs::create_dir_all(path)?;
        let staging = tempfile::Builder::new().prefix(".mstx-").suffix(".partial").tempdir_in(path)?;
        let folder = Folder { path, staging: staging.path(), places: Mutex::default() };
        let product = write(&folder)?;
        folder.publish().map(|()| product)
    };
    fill().map_err(|error| {
        if is_new {
            // It stays if another writer has put something in it.
            let _ = fs::remove_dir(path);
        }
        cannot_write(path, &error)
    })
}
