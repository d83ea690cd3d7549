//! The allocator, and giving back what it no longer needs.

use std::time::Duration;

use mimalloc::sys::mi_option_purge_delay;

/// Here, so that every binary has it. Requests allocate on one thread and free on another, which glibc's does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RELEASE_PAUSE: Duration = Duration::from_secs(5);
/// The servers' workers set themselves up on their own threads, and may finish after the process is ready.
const WORKERS_START: Duration = Duration::from_secs(1);

/// Starting allocates and frees many megabytes. The allocator would reuse those pages for small, lasting things, and each
/// would stay resident whole. So what is freed goes back to the system at once, until the future that this gives has run.
pub(crate) fn release_at_once_while_starting() -> impl Future<Output = ()> {
    let usual_delay = mimalloc::option_get(mi_option_purge_delay);
    mimalloc::option_set(mi_option_purge_delay, 0);
    async move {
        tokio::time::sleep(WORKERS_START).await;
        mimalloc::option_set(mi_option_purge_delay, usual_delay);
    }
}

/// The allocator only returns a thread's free memory in the course of allocating, so a thread that has gone quiet would
/// keep its peak for good. This does it for whichever thread runs the task.
pub(crate) async fn keep_releasing() {
    loop {
        tokio::time::sleep(RELEASE_PAUSE).await;
        mimalloc::collect(true);
    }
}
