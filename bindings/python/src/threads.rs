//! Work without the GIL, and the way back to Python from within it.
//!
//! A pass or objective in Python runs on the thread that asked for the work, which waits for
//! requests without the GIL. So it sees that thread's locks, context variables, debugger and
//! Ctrl-C, and no worker ever needs the GIL.

use std::cell::RefCell;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::{Error, guard};
use crate::store::Store;

const STACK_BYTES: usize = 16 << 20;

/// What a request is given on the calling thread.
pub(crate) struct Host<'a, 'py> {
    /// The `terrace.Context`, which has the Python functions.
    pub context: &'a Bound<'py, PyAny>,
    /// What the work is about.
    pub store: &'a Store,
}

type Request = Box<dyn FnOnce(&Host<'_, '_>) -> PyResult<()> + Send>;

thread_local! {
    static CALLER: RefCell<Option<Sender<Request>>> = const { RefCell::new(None) };
}

fn start(builder: ThreadPoolBuilder) -> PyResult<ThreadPool> {
    builder
        .stack_size(STACK_BYTES)
        .build()
        .map_err(|error| Error::new_err(format!("cannot start threads: {error}")))
}

/// This process's workers. Rayon's global pool would not do: after a fork it waits for threads that
/// are gone.
fn shared_pool(_: Python<'_>) -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &'static ThreadPool)>> = Mutex::new(None);
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    if let Some((owner, pool)) = *slot
        && owner == process
    {
        return Ok(pool);
    }
    let pool = Box::leak(Box::new(start(ThreadPoolBuilder::new())?));
    *slot = Some((process, pool));
    Ok(pool)
}

/// Runs `job`, which calls no Python, on the workers.
pub(crate) fn work<T: Send>(
    py: Python<'_>,
    job: impl FnOnce() -> PyResult<T> + Send,
) -> PyResult<T> {
    let pool = shared_pool(py)?;
    py.detach(|| pool.install(|| guard(job)))
}

/// Runs `job`, which may [call back](call_back) to whatever `text` names. The first exception of a
/// callback is the outcome, and no callback runs after it.
pub(crate) fn work_with_callbacks<T: Send>(
    context: &Bound<'_, PyAny>,
    store: &Store,
    text: &str,
    job: impl FnOnce() -> PyResult<T> + Send,
) -> PyResult<T> {
    let py = context.py();
    if !store.environment.may_call_back(text) {
        return work(py, job);
    }
    // One worker keeps the callbacks in order. It is not a shared one, since a callback may wait
    // for those.
    let pool = start(ThreadPoolBuilder::new().num_threads(1))?;
    let context = context.as_unbound();
    py.detach(|| {
        let (sender, requests) = channel::<Request>();
        let mut outcome = None;
        let served = pool.in_place_scope(|scope| {
            scope.spawn(|_| {
                CALLER.set(Some(sender));
                outcome = Some(guard(job));
                CALLER.set(None);
            });
            let serve = |request: Request| {
                Python::attach(|py| {
                    request(&Host {
                        context: context.bind(py),
                        store,
                    })
                })
            };
            requests.into_iter().try_for_each(serve)
        });
        served.and_then(|()| outcome.expect("the scope waits for the job"))
    })
}

/// Has the calling thread run `request`. `None` means that it or an earlier one raised an
/// exception.
pub(crate) fn call_back<T: Send + 'static>(
    request: impl FnOnce(&Host<'_, '_>) -> PyResult<T> + Send + 'static,
) -> Option<T> {
    let (reply, answer) = channel();
    let request: Request = Box::new(move |host| request(host).map(|value| _ = reply.send(value)));
    CALLER.with_borrow(|caller| caller.as_ref()?.send(request).ok())?;
    answer.recv().ok()
}
