//! Replies for the hook when it cannot: out of time, out of stack or out of memory.
//!
//! Most clients run the tool when a hook dies or hangs. A signal handler costs nothing until it
//! fires, where a watchdog thread would slow every call.

#![expect(unsafe_code, reason = "signal handlers have no safe interface")]

use std::sync::atomic::{AtomicPtr, Ordering};

struct Replies {
    timeout: String,
    crash: String,
}

static REPLIES: AtomicPtr<Replies> = AtomicPtr::new(std::ptr::null_mut());

/// From now on, a crash or the passing of `seconds` prints the given reply and exits with 0.
pub fn arm(seconds: u32, timeout: String, crash: String) {
    // Leaked, because a handler may be reading the previous value.
    let previous = REPLIES.swap(Box::leak(Box::new(Replies { timeout, crash })), Ordering::SeqCst);
    if previous.is_null() {
        for signal in [libc::SIGALRM, libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT] {
            // SAFETY: a zeroed `sigaction` is valid, and the handler is async-signal-safe. It runs
            // on the alternate stack that Rust's runtime has set up for the main thread.
            unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                action.sa_sigaction = reply_and_exit as *const () as libc::sighandler_t;
                action.sa_flags = libc::SA_ONSTACK;
                libc::sigaction(signal, &raw const action, std::ptr::null_mut());
            }
        }
    }
    allow(seconds);
}

/// Moves the deadline to `seconds` from now, if there is one. Zero removes it.
pub fn allow(seconds: u32) {
    if !REPLIES.load(Ordering::SeqCst).is_null() {
        // SAFETY: `alarm` has no preconditions.
        unsafe { libc::alarm(seconds) };
    }
}

extern "C" fn reply_and_exit(signal: libc::c_int) {
    // SAFETY: the pointer was set before this handler was installed and is never freed; `write`
    // and `_exit` are async-signal-safe.
    unsafe {
        let replies = &*REPLIES.load(Ordering::SeqCst);
        let reply = if signal == libc::SIGALRM { &replies.timeout } else { &replies.crash };
        libc::write(libc::STDOUT_FILENO, reply.as_ptr().cast(), reply.len());
        libc::_exit(0);
    }
}
