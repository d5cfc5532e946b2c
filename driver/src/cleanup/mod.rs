//! Temporary files and child processes that do not outlive an interrupted command.
//!
//! No destructor runs when a signal ends a process. So whatever has to be undone is also entered in
//! a list. After [`handle_signals`], a thread waits for `SIGINT`, `SIGTERM` and `SIGHUP`. It stops
//! the children, undoes the rest, and lets the signal end the process, so that a shell or `make`
//! sees why it ended.

mod children;

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, Once, PoisonError};
use std::{fs, io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

static HANDLES_SIGNALS: AtomicBool = AtomicBool::new(false);
static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static LIST: Mutex<List> = Mutex::new(List {
    next_key: 0,
    entries: BTreeMap::new(),
});

struct List {
    next_key: u64,
    entries: BTreeMap<u64, Leftover>,
}

/// Something that must not stay behind.
enum Leftover {
    Folder(PathBuf),
    File(PathBuf),
    /// A file that is being written, and where its earlier version was moved.
    Output {
        path: PathBuf,
        backup: Option<PathBuf>,
    },
    Process(u32),
}

impl Leftover {
    /// Errors are dropped: the command is over, and has a better one to report.
    fn undo(&self) {
        /// Another thread may add a file while a folder is emptied.
        const ATTEMPTS: usize = 8;
        match self {
            Self::Folder(path) => _ = (0..ATTEMPTS).any(|_| fs::remove_dir_all(path).is_ok()),
            Self::File(path) | Self::Output { path, backup: None } => _ = fs::remove_file(path),
            Self::Output {
                path,
                backup: Some(backup),
            } => _ = fs::rename(backup, path),
            Self::Process(_) => {}
        }
    }
}

/// A place in the list. Dropping it undoes what it stands for.
struct Entry(u64);

impl Entry {
    /// Runs `create` with the list locked, so that no signal is handled before its result is
    /// listed.
    fn new<T>(create: impl FnOnce() -> io::Result<(Leftover, T)>) -> io::Result<(Self, T)> {
        static WATCHER: Once = Once::new();
        // Starting late leaves the signals alone for a command that only runs a program in its own
        // process.
        if HANDLES_SIGNALS.load(Ordering::Relaxed) {
            WATCHER.call_once(|| _ = start_watcher());
        }
        let mut list = lock();
        let (leftover, created) = create()?;
        let key = list.next_key;
        list.next_key += 1;
        list.entries.insert(key, leftover);
        Ok((Self(key), created))
    }

    /// Runs `finish`, after whose success there is nothing to undo.
    fn settle(self, finish: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let mut list = lock();
        finish()?;
        list.entries.remove(&self.0);
        Ok(())
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut list = lock();
        if let Some(leftover) = list.entries.remove(&self.0) {
            leftover.undo();
        }
    }
}

fn lock() -> MutexGuard<'static, List> {
    yield_to_signal();
    LIST.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets this module handle the signals that end a process. That is for a program to decide, and not
/// for a library.
pub fn handle_signals() {
    HANDLES_SIGNALS.store(true, Ordering::Relaxed);
}

/// Never returns if a signal is about to end the process. What fails from then on only fails
/// because of that.
pub(crate) fn yield_to_signal() {
    while IS_INTERRUPTED.load(Ordering::SeqCst) {
        thread::park();
    }
}

fn start_watcher() -> io::Result<()> {
    let mut signals = Signals::new::<_, c_int>([])?;
    let handle = signals.handle();
    thread::Builder::new().spawn(move || signals.forever().for_each(end_by))?;
    for signal in [SIGINT, SIGTERM, SIGHUP]
        .into_iter()
        .filter(|&signal| !is_ignored(signal))
    {
        handle.add_signal(signal)?;
        signal_hook::flag::register(signal, IS_INTERRUPTED.clone())?;
    }
    Ok(())
}

/// Whether whoever started the process has it ignore `signal`, as `nohup` does.
#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and a null action changes nothing.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

fn end_by(signal: c_int) {
    // The lock is held to the end, so that nothing new is made.
    let list = LIST.lock().unwrap_or_else(PoisonError::into_inner);
    let processes = list.entries.values().filter_map(|leftover| match leftover {
        Leftover::Process(id) => Some(*id),
        _ => None,
    });
    children::stop(processes.collect(), signal);
    for leftover in list.entries.values().rev() {
        leftover.undo();
    }
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// A private folder, which is removed with all that it holds.
pub struct TemporaryFolder {
    path: PathBuf,
    _entry: Entry,
}

impl TemporaryFolder {
    /// Makes one among the system's temporary files.
    pub fn new() -> io::Result<Self> {
        let (entry, path) = Entry::new(|| {
            let path = tempfile::Builder::new().prefix("terrace").tempdir()?.keep();
            Ok((Leftover::Folder(path.clone()), path))
        })?;
        Ok(Self {
            path,
            _entry: entry,
        })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// A new file with an unused name, in the folder of `path`. It has the permissions of any new file.
fn create_beside(path: &Path) -> io::Result<(fs::File, PathBuf)> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    let file = tempfile::Builder::new()
        .prefix(".terrace")
        .make_in(folder, |name| fs::File::create_new(name))?;
    Ok(file.keep()?)
}

/// Has `fill` write a new file, which then takes the place of `path` in one step.
pub(crate) fn replace_file(
    path: &Path,
    fill: impl FnOnce(&mut fs::File) -> io::Result<()>,
) -> io::Result<()> {
    let (entry, (mut file, fresh)) = Entry::new(|| {
        let (file, fresh) = create_beside(path)?;
        Ok((Leftover::File(fresh.clone()), (file, fresh)))
    })?;
    fill(&mut file)?;
    entry.settle(|| fs::rename(fresh, path))
}

/// Runs `write`, in which other programs write `path` under its own name. Unless that succeeds,
/// `path` is put back as it was.
pub(crate) fn with_rollback<E>(
    path: &Path,
    write: impl FnOnce() -> Result<(), E>,
) -> Result<(), E> {
    let moved = Entry::new(|| {
        let backup = move_aside(path)?;
        Ok((
            Leftover::Output {
                path: path.to_owned(),
                backup: backup.clone(),
            },
            backup,
        ))
    });
    // A device, or a file in a folder that cannot be written, is for those programs to take or
    // refuse.
    let Ok((entry, backup)) = moved else {
        return write();
    };
    write()?;
    // If they wrote nothing, the earlier version comes back.
    if path.exists() {
        let _ = entry.settle(|| {
            let _ = backup.map(fs::remove_file);
            Ok(())
        });
    }
    Ok(())
}

/// Gives the file at `path`, if there is one, another name.
fn move_aside(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::symlink_metadata(path) {
        Ok(existing) if existing.is_file() => {}
        Ok(_) => return Err(io::ErrorKind::Unsupported.into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error),
    }
    let (_, backup) = create_beside(path)?;
    fs::rename(path, &backup).inspect_err(|_| _ = fs::remove_file(&backup))?;
    Ok(Some(backup))
}

/// A child process. A signal that ends this process is passed on to it and to its descendants.
pub struct Process {
    child: Child,
    _entry: Entry,
}

impl Process {
    /// Starts `command`.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let (entry, child) = Entry::new(|| {
            command
                .spawn()
                .map(|child| (Leftover::Process(child.id()), child))
        })?;
        Ok(Self {
            child,
            _entry: entry,
        })
    }

    /// The child, for its id and its pipes.
    pub fn child(&mut self) -> &mut Child {
        &mut self.child
    }

    /// Waits for its end.
    pub fn wait(mut self) -> io::Result<ExitStatus> {
        self.child.wait()
    }

    /// Waits for its end, and collects what it writes to pipes.
    pub fn wait_with_output(self) -> io::Result<Output> {
        self.child.wait_with_output()
    }
}
