//! Finding a tool's shared library, and symbols in it. A tool is never unloaded.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;
use std::{fmt, mem};

use crate::mstxInitInjectionFunc;

const ENTRY_POINT: &CStr = c"InitInjectionMstx";

unsafe extern "C" {
    fn secure_getenv(name: *const c_char) -> *const c_char;
}

/// Why [`attach`](super::attach) failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AttachError {
    /// A tool is attached already, or is being attached.
    AlreadyAttached,
    /// The library could not be loaded, or has no `InitInjectionMstx`. Holds the loader's reason.
    Load(String),
    /// The tool's `InitInjectionMstx` reported failure.
    Refused,
}

impl fmt::Display for AttachError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::AlreadyAttached => "a tool is already attached",
            Self::Load(reason) => reason,
            Self::Refused => "the tool refused to attach",
        })
    }
}

impl std::error::Error for AttachError {}

/// A handle for `dlsym`.
#[derive(Clone, Copy)]
pub(super) struct Library(pub(super) *mut c_void);

impl Library {
    pub(super) fn open(path: &CStr) -> Result<Self, AttachError> {
        // SAFETY: `path` is a C string. Running the tool's code is what the user asked for.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL) };
        if handle.is_null() { Err(loader_error()) } else { Ok(Self(handle)) }
    }

    /// The tool that the environment names, else one that is already in the process.
    pub(super) fn discover() -> Option<(Self, mstxInitInjectionFunc)> {
        match injection_path().map(Self::open) {
            Some(Ok(library)) => return Some((library, library.entry_point().inspect_err(warn).ok()?)),
            Some(Err(error)) => warn(&error),
            None => {}
        }
        let address = Self(libc::RTLD_DEFAULT).symbol(ENTRY_POINT)?;
        let library = Self::holding(address);
        Some((library, library.entry_point().ok()?))
    }

    /// Narrows look-ups to one preloaded tool, since a process may hold several.
    fn holding(address: NonNull<c_void>) -> Self {
        // SAFETY: zeros are a valid `Dl_info`, and `dladdr` leaves a C string in it on success.
        unsafe {
            let mut info: libc::Dl_info = mem::zeroed();
            if libc::dladdr(address.as_ptr(), &mut info) != 0 {
                let library = Self(libc::dlopen(info.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD));
                if library.symbol(ENTRY_POINT) == Some(address) {
                    return library;
                }
            }
        }
        Self(libc::RTLD_DEFAULT)
    }

    pub(super) fn entry_point(self) -> Result<mstxInitInjectionFunc, AttachError> {
        // SAFETY: the handle is never closed, and the ABI fixes the type of this symbol.
        unsafe {
            let address = libc::dlsym(self.0, ENTRY_POINT.as_ptr());
            mem::transmute::<*mut c_void, Option<mstxInitInjectionFunc>>(address).ok_or_else(loader_error)
        }
    }

    pub(super) fn symbol(self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle is never closed, and `name` is a C string.
        unsafe {
            let address = NonNull::new(libc::dlsym(self.0, name.as_ptr()));
            // The program must not find our failure in its own next `dlerror`.
            libc::dlerror();
            address
        }
    }
}

pub(super) fn injection_path() -> Option<&'static CStr> {
    // SAFETY: the result is null or a C string in the environment, which is used at once.
    unsafe {
        let path = secure_getenv(c"MSTX_INJECTION_PATH".as_ptr());
        (!path.is_null()).then(|| CStr::from_ptr(path)).filter(|path| !path.is_empty())
    }
}

fn loader_error() -> AttachError {
    // SAFETY: the result is null or a C string that lasts until this thread next calls the loader.
    let reason = unsafe {
        let reason = libc::dlerror();
        if reason.is_null() { c"unknown loader error" } else { CStr::from_ptr(reason) }
    };
    AttachError::Load(reason.to_string_lossy().replace(char::is_control, "?"))
}

fn warn(error: &AttachError) {
    let line = format!("mstx: cannot load the tool in MSTX_INJECTION_PATH (correct or unset it): {error}\n");
    // SAFETY: the buffer is `line`. A plain write takes no lock that a fork could have left held.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}
