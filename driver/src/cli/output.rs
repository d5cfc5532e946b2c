//! Writing results, so that a failure leaves an existing file as it was.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::messages::{Outcome, Stop};
use crate::cleanup::{self, TemporaryFolder};

/// Writes to a file, or to standard output for `None` and `-`.
pub(super) fn write(path: Option<&Path>, bytes: &[u8]) -> Outcome {
    if let Some(path) = path
        && path != Path::new("-")
    {
        return replace(path, bytes).map_err(|error| {
            Stop::Failed.because(format_args!("cannot write '{}': {error}", path.display()))
        });
    }
    let mut stdout = io::stdout();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // A reader such as `head` may stop early.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Stop::Failed.because(format_args!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes beside the file and renames, so that a failure leaves the old contents.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    let is_dangling_link = existing.is_none() && path.is_symlink();
    if is_dangling_link
        || path.starts_with("/dev/stdout")
        || existing
            .as_ref()
            .is_some_and(|existing| !existing.is_file())
    {
        return fs::write(path, bytes);
    }
    if existing.is_some() {
        // Renaming would get past a file's write protection.
        fs::File::options().write(true).open(path)?;
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    cleanup::replace_file(&path, |fresh| {
        fresh.write_all(bytes)?;
        existing.map_or(Ok(()), |existing| {
            fresh.set_permissions(existing.permissions())
        })
    })
}

pub(super) fn temporary_folder() -> Outcome<TemporaryFolder> {
    TemporaryFolder::new().map_err(|error| {
        Stop::Failed.because(format_args!("cannot make a temporary folder: {error}"))
    })
}

/// Refuses an `output` that is the file `source`.
pub(super) fn spare_input(source: &Path, output: &Path) -> Outcome {
    match (source.canonicalize(), output.canonicalize()) {
        (Ok(read), Ok(written)) if read == written => Err(Stop::Usage.because(format_args!(
            "the output would overwrite the input '{}'",
            source.display()
        ))),
        _ => Ok(()),
    }
}
