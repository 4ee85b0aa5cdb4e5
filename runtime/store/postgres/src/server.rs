//! One process's connection to a server, which is made when first needed and again when lost.

use crate::address::Address;
use crate::connecting::connect;
use crate::error::DriverError;
use crate::session::Session;
use crate::settings::Variables;
use postgres::error::SqlState;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};
use whip_core::retry::{Backoff, retry};
use whip_store::StoreError;
use whip_store::driver::Transaction;

/// How long a call waits for a server that has gone. Later calls fail until it is back.
pub const OUTAGE_TIMEOUT: Duration = Duration::from_secs(15);

pub const RECONNECT_BACKOFF: Backoff =
    Backoff { first: Duration::from_millis(10), longest: Duration::from_secs(1) };

pub struct Server {
    address: Result<Address, String>,
    session: RefCell<Option<Session>>,
    has_answered: Cell<bool>,
    /// Once a server has taken writes, a standby is no substitute: it would show an older store,
    /// and refuse results.
    has_been_writable: Cell<bool>,
    outage: RefCell<Option<Outage>>,
    in_transaction: Cell<bool>,
    /// What tells the schema from any other, once it is known to be at this release's version.
    pub(crate) identity: RefCell<Option<String>>,
}

struct Outage {
    since: Instant,
    last_try: Instant,
    cause: String,
}

impl Outage {
    fn has_timed_out(&self) -> bool {
        self.since.elapsed() >= OUTAGE_TIMEOUT
    }
}

impl Server {
    /// Connects to nothing yet. A wrong address is an error of whatever first needs the server.
    pub fn new(address: &str, variables: &Variables) -> Rc<Self> {
        let address = Address::parse(address, variables);
        let (session, outage, identity) = Default::default();
        let [has_answered, has_been_writable, in_transaction] = Default::default();
        Rc::new(Self {
            address,
            session,
            has_answered,
            has_been_writable,
            outage,
            in_transaction,
            identity,
        })
    }

    /// Its address, without the password.
    pub fn shown(&self) -> &str {
        self.address.as_ref().map_or("postgres://…", |address| &address.shown)
    }

    /// The database and the schema, which are the same from every machine, as a file may be named.
    pub fn file_stem(&self) -> Result<String, StoreError> {
        let Address { config, schema, .. } = self.address()?;
        let database = config.get_dbname().or(config.get_user()).unwrap_or_default();
        let database = database.replace(|it: char| !it.is_alphanumeric() && it != '-', "_");
        Ok(format!("{database}.{schema}"))
    }

    pub(crate) fn address(&self) -> Result<&Address, StoreError> {
        self.address.as_ref().map_err(|cause| self.unusable(cause.clone()))
    }

    pub(crate) fn is_in_transaction(&self) -> bool {
        self.in_transaction.get()
    }

    pub(crate) fn unusable(&self, cause: String) -> StoreError {
        self.error(DriverError::permanent(cause))
    }

    fn error(
        &self,
        DriverError { cause, is_transient, is_unavailable }: DriverError,
    ) -> StoreError {
        let location = format!("store `{}`", self.shown());
        match is_transient {
            true => StoreError::Unreachable { location, cause },
            false if is_unavailable => StoreError::Unavailable { location, cause },
            false => StoreError::Unusable { location, cause },
        }
    }

    /// Runs `work` on a connection, and on another if that is lost.
    pub(crate) fn call<T>(
        &self,
        mut work: impl FnMut(&mut Session) -> Result<T, postgres::Error>,
    ) -> Result<T, StoreError> {
        self.retrying(|| self.attempt(&mut work))
    }

    /// Runs `work`, which may make calls, as one transaction that begins with the SQL `first`.
    pub(crate) fn transaction(
        &self,
        first: &str,
        work: &mut Transaction,
    ) -> Result<(), StoreError> {
        if self.in_transaction.get() {
            return work();
        }
        let end = |word| self.attempt(|session| session.end(word));
        self.retrying(|| {
            let begun = self.attempt(|session| session.begin(first));
            self.in_transaction.set(true);
            let done = begun.and_then(|()| work()).and_then(|()| end("COMMIT"));
            if done.is_err() {
                end("ROLLBACK").ok();
            }
            self.in_transaction.set(false);
            done
        })
    }

    pub(crate) fn attempt<T>(
        &self,
        work: impl FnOnce(&mut Session) -> Result<T, postgres::Error>,
    ) -> Result<T, StoreError> {
        let mut kept = self.session.borrow_mut();
        let mut session = match kept.take() {
            Some(session) => session,
            None if self.in_transaction.get() => {
                let cause = "the connection was lost".into();
                return Err(self.error(DriverError::transient(cause)));
            }
            None => {
                let (session, role) = connect(self.address()?, self.has_been_writable.get())
                    .map_err(|error| self.error(error))?;
                self.has_answered.set(true);
                self.has_been_writable.set(!role.is_read_only);
                session
            }
        };
        let done = work(&mut session);
        // After a failover, a new connection may reach a server that takes writes.
        let is_read_only =
            done.as_ref().is_err_and(|it| it.code() == Some(&SqlState::READ_ONLY_SQL_TRANSACTION));
        let done = done.map_err(DriverError::from).map_err(|mut error| {
            error.is_transient |= is_read_only && self.has_been_writable.get();
            error
        });
        if !is_read_only && !done.as_ref().is_err_and(|error| error.is_transient) {
            *kept = Some(session);
        }
        done.map_err(|error| self.error(error))
    }

    /// A server that has never answered gets one try, and so does a statement within a transaction.
    fn retrying<T>(
        &self,
        mut work: impl FnMut() -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        if self.in_transaction.get() {
            return work();
        }
        retry(
            || self.track_outage(&mut work),
            |error, retries| match &*self.outage.borrow() {
                None => Err(error),
                Some(outage) if outage.has_timed_out() => {
                    let cause = format!(
                        "{}; it has been away for over {} s, and a write that was under way may \
                         have taken effect",
                        outage.cause,
                        OUTAGE_TIMEOUT.as_secs()
                    );
                    Err(self.error(DriverError::transient(cause)))
                }
                Some(_) => {
                    std::thread::sleep(RECONNECT_BACKOFF.wait(retries));
                    Ok(())
                }
            },
        )
    }

    /// Tries `work` once, and notes whether the server is away. Once an outage has timed out, a
    /// call that comes soon after the last try fails untried, so that the server is not flooded.
    fn track_outage<T>(
        &self,
        work: impl FnOnce() -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        if let Some(outage) = &*self.outage.borrow()
            && outage.has_timed_out()
            && outage.last_try.elapsed() < RECONNECT_BACKOFF.longest
        {
            return Err(self.error(DriverError::transient(outage.cause.clone())));
        }
        let (done, earlier) = (work(), self.outage.take());
        if let Err(StoreError::Unreachable { cause, .. }) = &done
            && self.has_answered.get()
        {
            let last_try = Instant::now();
            let since = earlier.map_or(last_try, |outage| outage.since);
            self.outage.replace(Some(Outage { since, last_try, cause: cause.clone() }));
        }
        done
    }
}
