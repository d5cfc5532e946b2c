//! Memory straight from the system.

use std::io;
use std::ops::Range;

/// The granularity of permissions.
pub(super) const PAGE_BYTES: usize = 4096;

/// Zeroed pages, which start out readable and writable.
pub(super) struct Pages {
    start: usize,
    length: usize,
}

impl Pages {
    pub(super) fn new(length: usize) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let length = length.max(1);
        // SAFETY: a new anonymous mapping replaces nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), length, access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            Err(io::Error::last_os_error())
        } else {
            Ok(Self {
                start: start as usize,
                length,
            })
        }
    }

    pub(super) fn start(&self) -> usize {
        self.start
    }

    /// Copies `bytes` to `address`, which has not been protected yet.
    pub(super) fn write(&mut self, address: usize, bytes: &[u8]) {
        assert!(
            self.holds(&(address..address + bytes.len())),
            "a write stays within its pages"
        );
        // SAFETY: the range lies in this mapping, to which there is no reference.
        unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), address as *mut u8, bytes.len()) }
    }

    /// Sets the `PROT_` flags of whole pages.
    pub(super) fn protect(&mut self, range: &Range<usize>, access: i32) -> io::Result<()> {
        assert!(
            self.holds(range),
            "a protected range stays within its pages"
        );
        // Emulators such as qemu refuse an empty range.
        if range.is_empty() {
            return Ok(());
        }
        // SAFETY: the range lies in this mapping, to which there is no reference.
        let status =
            unsafe { libc::mprotect(range.start as *mut libc::c_void, range.len(), access) };
        if status == 0 {
            Ok(())
        } else {
            Err(io::Error::last_os_error())
        }
    }

    pub(super) fn holds(&self, range: &Range<usize>) -> bool {
        self.start <= range.start && range.end <= self.start + self.length
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: `new` made this mapping, and nothing else unmaps it.
        unsafe { libc::munmap(self.start as *mut libc::c_void, self.length) };
    }
}
