//! Helpers for threads: locking a mutex, and running a future from synchronous code.

use std::{
    io,
    sync::{Mutex, MutexGuard, PoisonError},
};

/// Locks `mutex`, ignoring poisoning.
pub(crate) fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Blocks until `future` completes. It runs on its own thread, so the caller may be inside a runtime.
pub(crate) fn block_on<T: Send>(future: impl Future<Output = T> + Send) -> io::Result<T> {
    let run_future = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let output = runtime.block_on(future);
        // A DNS lookup that has timed out may still be running.
        runtime.shutdown_background();
        Ok(output)
    };
    std::thread::scope(|scope| scope.spawn(run_future).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
