//! Waking followers with `LISTEN` and `NOTIFY`, on a channel that is named as the schema is.

use crate::RECONNECT_BACKOFF;
use crate::address::Address;
use crate::connecting::connect;
use std::sync::LazyLock;
use std::sync::mpsc::{RecvTimeoutError, Sender, TryRecvError, channel};
use std::time::Duration;

/// How soon the thread notices that it is no longer wanted.
const STOP_WITHIN: Duration = Duration::from_secs(1);

/// The payload of this process's notifications, which it does not need to hear.
pub(crate) static OWN_PAYLOAD: LazyLock<String> = LazyLock::new(|| whip_store::fresh_id("whip"));

/// Listens on a connection of its own, until the sender is dropped.
pub(crate) fn listen(address: Address, ring: Box<dyn Fn() + Send>) -> std::io::Result<Sender<()>> {
    let (guard, stop) = channel();
    std::thread::Builder::new().spawn(move || {
        loop {
            if let Ok((mut session, _)) = connect(&address, true) {
                // A pooler would leave some other client listening.
                if session.is_pooled() {
                    return;
                }
                // What happened before it listened was not heard.
                let listening = session.run_script(&format!("LISTEN \"{}\"", address.schema));
                let mut heard = listening.map(|()| true).ok();
                while let Some(is_news) =
                    heard.filter(|_| stop.try_recv() == Err(TryRecvError::Empty))
                {
                    is_news.then(&ring);
                    heard = session.hear(STOP_WITHIN, |payload| payload != *OWN_PAYLOAD);
                }
            }
            if stop.recv_timeout(RECONNECT_BACKOFF.longest) != Err(RecvTimeoutError::Timeout) {
                return;
            }
        }
    })?;
    Ok(guard)
}
