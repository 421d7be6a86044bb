//! One message to the recorder over one short connection.
//!
//! The sender never blocks, raises SIGPIPE, allocates, or keeps a descriptor.

use std::ffi::CStr;
use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::{Errno, Result};
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketAddrUnix, SocketFlags, SocketType,
};

use crate::VERSION;

const HEAD_BYTES: usize = 16;
const MOST_BYTES: usize = 4096;

#[derive(Debug)]
pub enum Message<Fd, Text> {
    /// A process's ring.
    Ring(Fd),
    /// A process could not make one.
    NoRing(Errno),
    /// An exiting process had this accelerator library loaded. It helps to explain an empty capture.
    LibraryLoaded(Text),
    /// From `kernscope start` or `stop`, which get one byte back when it is done.
    Switch { recording: bool, for_ns: Option<u64> },
    /// From `kernscope keep`, with the time at which it was run. It gets a byte and a text back.
    Keep { time_ns: u64 },
}

pub fn connect(path: &CStr) -> Result<OwnedFd> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    net::connect(&socket, &SocketAddrUnix::new(path)?)?;
    Ok(socket)
}

pub fn send(socket: impl AsFd, message: Message<BorrowedFd, &[u8]>) -> Result<()> {
    let (kind, number, text, fd): (u32, u64, &[u8], _) = match message {
        Message::Ring(fd) => (0, 0, &[], Some([fd])),
        Message::NoRing(errno) => (1, errno.raw_os_error() as u64, &[], None),
        Message::LibraryLoaded(path) => (2, 0, &path[..path.len().min(MOST_BYTES - HEAD_BYTES)], None),
        Message::Switch { recording, for_ns } => (3 + u32::from(recording), for_ns.unwrap_or(0), &[], None),
        Message::Keep { time_ns } => (5, time_ns, &[], None),
    };
    let head = [u64::from(kind) << 32 | u64::from(VERSION), number];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    if let Some(fds) = &fd {
        ancillary.push(SendAncillaryMessage::ScmRights(fds));
    }
    let parts = [IoSlice::new(bytemuck::bytes_of(&head)), IoSlice::new(text)];
    net::sendmsg(socket, &parts, &mut ancillary, SendFlags::NOSIGNAL | SendFlags::DONTWAIT).map(drop)
}

/// Gives `PROTO` for a message from another version, and `NODATA` if the peer left without one.
pub fn receive(socket: impl AsFd) -> Result<Message<OwnedFd, String>> {
    let mut head = [0u64; 2];
    let mut text = [0u8; MOST_BYTES];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);
    let mut parts = [IoSliceMut::new(bytemuck::bytes_of_mut(&mut head)), IoSliceMut::new(&mut text)];
    let length = net::recvmsg(socket, &mut parts, &mut ancillary, RecvFlags::CMSG_CLOEXEC)?.bytes;
    let fd = ancillary.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
        _ => None,
    });
    let text = &text[..length.checked_sub(HEAD_BYTES).ok_or(Errno::NODATA)?];
    let [tag, number] = head;
    match (tag as u32, tag >> 32) {
        // The kernel withholds a descriptor when the receiver is at its limit.
        (VERSION, 0) => fd.map(Message::Ring).ok_or(Errno::MFILE),
        (VERSION, 1) => Ok(Message::NoRing(Errno::from_raw_os_error(number.clamp(1, 4095) as i32))),
        (VERSION, 2) => Ok(Message::LibraryLoaded(String::from_utf8_lossy(text).into_owned())),
        (VERSION, kind @ (3 | 4)) => {
            Ok(Message::Switch { recording: kind == 4, for_ns: (number != 0).then_some(number) })
        }
        (VERSION, 5) => Ok(Message::Keep { time_ns: number }),
        _ => Err(Errno::PROTO),
    }
}
