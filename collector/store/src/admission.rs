//! Files for a process that cannot open its session's folder: a worker that starts as another user, or in a `chroot`.
//!
//! It asks the launcher through an abstract socket, which needs no path, and gets an open file back. The socket's
//! name is public, so a request must also hold a secret that only the job's environment has.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};

use mstx_format::{DropCause, Identity};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, RecvMsg, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, Shutdown, SocketAddrUnix, SocketFlags, SocketType,
};

use crate::{Session, TraceFile, disk, host};

/// How often a caller that waits asks whether the launcher is still there.
const POLL: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };
const MAX_POLLS: usize = 400;

/// The name of a launcher's socket, and its secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LauncherKey(pub(crate) u128);

impl LauncherKey {
    /// A key for a new session.
    pub fn generate() -> Self {
        Self(u128::from(host::nonce()) << 64 | u128::from(host::nonce()))
    }

    fn address(self, suffix: &str) -> io::Result<SocketAddrUnix> {
        Ok(SocketAddrUnix::new_abstract_name(format!("mstx-{:016x}{suffix}", self.0 >> 64).as_bytes())?)
    }

    fn bind(self, suffix: &str) -> io::Result<OwnedFd> {
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;
        Ok(net::bind(&socket, &self.address(suffix)?).map(|()| socket)?)
    }

    /// Asks for a new trace file with this identity, or else for the control file.
    pub(crate) fn request(
        self,
        identity: Option<&Identity>,
        is_present: impl Fn() -> bool,
    ) -> io::Result<File> {
        if !is_present() {
            return Err(ErrorKind::NotConnected.into());
        }
        let socket = self.bind(&format!("-{:016x}", host::nonce()))?;
        net::connect(&socket, &self.address("")?)?;
        let request = [&self.0.to_le_bytes()[..], identity.map_or(&[][..], bytemuck::bytes_of)].concat();
        let await_socket = |flags| {
            let is_ready = |_| poll(&mut [PollFd::new(&socket, flags)], Some(&POLL)) == Ok(1);
            (0..MAX_POLLS).take_while(|_| is_present()).any(is_ready).then_some(()).ok_or(ErrorKind::TimedOut)
        };
        // The launcher's queue is short, and others may fill it first.
        while net::send(&socket, &request, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)
            .map(|_| false)
            .or_else(|errno| if errno == rustix::io::Errno::AGAIN { Ok(true) } else { Err(errno) })?
        {
            await_socket(PollFlags::OUT)?;
        }
        await_socket(PollFlags::IN)?;

        let (mut code, mut space) = ([0; 4], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut files = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
        net::recvmsg(&socket, &mut [IoSliceMut::new(&mut code)], &mut files, flags)?;
        let file = files.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut files) => files.next(),
            _ => None,
        });
        let cause =
            DropCause::from_code(u32::from_le_bytes(code)).unwrap_or(DropCause::Refused(libc::EMFILE as u16));
        file.map(File::from).ok_or_else(|| disk::error_of(cause))
    }
}

/// The launcher's end.
#[derive(Debug)]
pub(crate) struct Admissions {
    key: LauncherKey,
    socket: OwnedFd,
}

impl Admissions {
    pub fn open(key: LauncherKey) -> io::Result<Self> {
        let socket = key.bind("")?;
        net::sockopt::set_socket_passcred(&socket, true)?;
        Ok(Self { key, socket })
    }

    /// Makes [`serve`](Self::serve) return.
    pub fn close(&self) {
        let _ = net::shutdown(&self.socket, Shutdown::Read);
    }

    pub fn serve(&self, session: &Session) {
        let mut request = [0; size_of::<u128>() + size_of::<Identity>()];
        loop {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmCredentials(1))];
            let (mut credentials, parts) =
                (RecvAncillaryBuffer::new(&mut space), &mut [IoSliceMut::new(&mut request)]);
            let (length, sender) =
                match net::recvmsg(&self.socket, parts, &mut credentials, RecvFlags::CMSG_CLOEXEC) {
                    Ok(RecvMsg { bytes, address: Some(sender), .. }) => (bytes, sender),
                    Ok(RecvMsg { bytes: 1.., .. }) | Err(rustix::io::Errno::INTR) => continue,
                    _ => return,
                };
            let pid = credentials.drain().find_map(|message| match message {
                RecvAncillaryMessage::ScmCredentials(sender) => Some(sender.pid.as_raw_pid().cast_unsigned()),
                _ => None,
            });
            let Some(identity) = request[..length].strip_prefix(&self.key.0.to_le_bytes()) else { continue };
            let result = match bytemuck::try_pod_read_unaligned::<Identity>(identity) {
                Ok(mut identity) => {
                    // It shares our kernel, and may not have been able to read this.
                    identity.boot_id = host::boot_id();
                    TraceFile::create_for(session, &identity, pid == Some(identity.pid))
                }
                Err(_) => session.open_control_file(),
            };
            let code = result.as_ref().err().map_or(0, |error| disk::drop_cause(error).code()).to_le_bytes();
            let files: Vec<_> = result.iter().map(File::as_fd).collect();
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
            let mut message = SendAncillaryBuffer::new(&mut space);
            message.push(SendAncillaryMessage::ScmRights(&files));
            let _ = net::sendmsg_addr(
                &self.socket,
                &sender,
                &[IoSlice::new(&code)],
                &mut message,
                SendFlags::DONTWAIT,
            );
        }
    }
}
