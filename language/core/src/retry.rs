//! Trying again after a failure that may pass, with waits that double.

use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The wait before the next try, when `retries` tries have followed the first.
    pub fn wait(self, retries: u32) -> Duration {
        self.first.saturating_mul(2u32.saturating_pow(retries)).min(self.longest)
    }

    /// Tries again until `timeout` has passed, for as long as `is_transient` says so of the error.
    pub fn retry_for<T, E>(
        self,
        timeout: Duration,
        attempt: impl FnMut() -> Result<T, E>,
        mut is_transient: impl FnMut(&E) -> bool,
    ) -> Result<T, E> {
        let started = Instant::now();
        retry(attempt, |error, retries| {
            if !is_transient(&error) || started.elapsed() >= timeout {
                return Err(error);
            }
            std::thread::sleep(self.wait(retries));
            Ok(())
        })
    }
}

/// Calls `attempt` until it succeeds. `wait` gets each error and the number of retries so far. It
/// either returns when the next try is due, or gives up with the error to report.
pub fn retry<T, E, F>(
    mut attempt: impl FnMut() -> Result<T, E>,
    mut wait: impl FnMut(E, u32) -> Result<(), F>,
) -> Result<T, F> {
    let mut retries = 0;
    loop {
        match attempt() {
            Ok(done) => return Ok(done),
            Err(error) => wait(error, retries)?,
        }
        retries += 1;
    }
}

#[test]
fn only_a_transient_error_is_retried_and_only_in_time() {
    let outcome = |timeout, results: &[Result<u8, &'static str>]| {
        let backoff = Backoff { first: Duration::ZERO, longest: Duration::ZERO };
        let mut results = results.iter();
        backoff.retry_for(timeout, || *results.next().unwrap(), |error| *error == "busy")
    };
    assert_eq!(outcome(Duration::MAX, &[Err("busy"), Err("busy"), Ok(1)]), Ok(1));
    assert_eq!(outcome(Duration::MAX, &[Err("busy"), Err("broken"), Ok(1)]), Err("broken"));
    assert_eq!(outcome(Duration::ZERO, &[Err("busy"), Ok(1)]), Err("busy"));
}
