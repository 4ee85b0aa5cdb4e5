//! Statements on one connection, straight to a server or through a pooler.
//!
//! A pooler may hand the server's session to another client after any transaction. So behind one,
//! nothing outlasts a transaction: the settings are local to each, and no statement has a name.

use crate::address::Address;
use crate::cells::{own_type, parameter};
use crate::error::DriverError;
use postgres::fallible_iterator::FallibleIterator;
use postgres::{Client, Error, Row, SimpleQueryMessage, Statement};
use std::collections::HashMap;
use std::time::Duration;
use whip_store::driver::Cell;

/// Whatever the server's defaults are:
/// - a statement that waited for a row sees it as it then is;
/// - a suspended process keeps no lock for long;
/// - each statement is planned once, as the look-up in an index that it is.
const SETTINGS: [(&str, &str); 7] = [
    ("default_transaction_isolation", "read committed"),
    ("idle_in_transaction_session_timeout", "30s"),
    ("lock_timeout", "60s"),
    ("plan_cache_mode", "force_generic_plan"),
    ("enable_seqscan", "off"),
    ("enable_bitmapscan", "off"),
    ("jit", "off"),
];

/// A claim is on the disk, and on that of a synchronous standby, before its command starts.
const DURABILITY: &str = "CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END";

const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

/// What it takes to set up a session. It can go to the thread that connects.
#[derive(Clone)]
pub(crate) struct Setup {
    application: String,
    /// Names, with their values in SQL.
    settings: Vec<(&'static str, String)>,
}

pub(crate) struct Role {
    pub is_standby: bool,
    pub is_read_only: bool,
}

pub(crate) struct Session {
    client: Client,
    /// The SQL that begins a transaction.
    opening: String,
    in_transaction: bool,
    /// The prepared statements, or `None` behind a pooler, where none may be kept.
    prepared: Option<HashMap<String, Statement>>,
}

fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''"))
}

impl Setup {
    pub fn new(address: &Address) -> Self {
        let path = format!("\"{}\"", address.schema);
        let preferences = address.preferences.iter().map(|(name, value)| (*name, &**value));
        let plain = preferences.chain(SETTINGS).chain([("search_path", &*path)]);
        let settings = plain.map(|(name, value)| (name, literal(value)));
        Self {
            application: address.config.get_application_name().unwrap_or_default().into(),
            settings: settings.chain([("synchronous_commit", DURABILITY.into())]).collect(),
        }
    }

    fn statement(&self, is_local: bool) -> String {
        let set = |(name, value): &(_, _)| format!("set_config('{name}', {value}, {is_local})");
        format!("SELECT {}", Vec::from_iter(self.settings.iter().map(set)).join(", "))
    }

    pub fn open(&self, mut client: Client) -> Result<(Session, Role), DriverError> {
        // Only a session that was started for this client had its name from the start.
        let answers = client.simple_query(&format!(
            "SELECT current_setting('server_encoding'), pg_is_in_recovery(),
                current_setting('transaction_read_only') = 'on', source = 'client' AND setting = {}
            FROM pg_settings WHERE name = 'application_name'",
            literal(&self.application)
        ))?;
        let cell = |at: usize| {
            answers.iter().find_map(|answer| match answer {
                SimpleQueryMessage::Row(row) => row.try_get(at).ok()?,
                _ => None,
            })
        };
        let encoding = cell(0).unwrap_or("unknown");
        if encoding != "UTF8" {
            let advice = "make one with `CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0`";
            let cause = format!("the database's encoding is {encoding}, not UTF8; {advice}");
            return Err(DriverError::permanent(cause));
        }
        let [is_standby, is_read_only, is_own] = [1, 2, 3].map(|at| cell(at) == Some("t"));
        let opening = if is_own {
            client.batch_execute(&self.statement(false))?;
            BEGIN.into()
        } else {
            try_transaction(&mut client)?;
            format!("{BEGIN}; {}", self.statement(true))
        };
        let prepared = is_own.then(HashMap::new);
        let session = Session { client, opening, in_transaction: false, prepared };
        Ok((session, Role { is_standby, is_read_only }))
    }
}

/// A pooler that allows none says so and hangs up, and the driver may notice only the latter.
fn try_transaction(client: &mut Client) -> Result<(), DriverError> {
    let tried = client.batch_execute(BEGIN).and_then(|()| client.batch_execute("COMMIT"));
    tried.map_err(|error| match error.is_closed() {
        true => {
            DriverError::transient("the pooler hung up at BEGIN, as in statement pooling".into())
        }
        false => error.into(),
    })
}

impl Session {
    /// Begins a transaction with `first`. Even if that fails, it must be ended.
    pub fn begin(&mut self, first: &str) -> Result<(), Error> {
        self.in_transaction = true;
        self.client.batch_execute(&format!("{}; {first}", self.opening))
    }

    /// Ends the transaction with the given word, which is `COMMIT` or `ROLLBACK`.
    pub fn end(&mut self, word: &str) -> Result<(), Error> {
        self.in_transaction = false;
        self.client.batch_execute(word)
    }

    pub fn run_script(&mut self, script: &str) -> Result<(), Error> {
        self.with_settings(|client| client.batch_execute(script))
    }

    /// For what cannot be in a transaction. Behind a pooler, it has none of the settings.
    pub fn run_alone(&mut self, statement: &str) -> Result<(), Error> {
        self.client.batch_execute(statement)
    }

    /// Its parameters are `?1`, `?2` and so on.
    pub fn query(&mut self, statement: &str, given: &[Cell]) -> Result<Vec<Row>, Error> {
        let numbered = || statement.replace('?', "$");
        let Some(prepared) = &mut self.prepared else {
            let typed =
                Vec::from_iter(given.iter().map(|it| (parameter(it, &own_type(it)), own_type(it))));
            let typed = Vec::from_iter(typed.iter().map(|(value, ty)| (&**value, ty.clone())));
            return self.with_settings(|client| client.query_typed(&numbered(), &typed));
        };
        if !prepared.contains_key(statement) {
            prepared.insert(statement.into(), self.client.prepare(&numbered())?);
        }
        let statement = &prepared[statement];
        let values =
            Vec::from_iter(given.iter().zip(statement.params()).map(|(it, ty)| parameter(it, ty)));
        self.client.query(statement, &Vec::from_iter(values.iter().map(|value| &**value)))
    }

    pub fn is_pooled(&self) -> bool {
        self.prepared.is_none()
    }

    /// Waits for notifications, and says whether any is wanted. `None` if the connection is lost.
    pub fn hear(&mut self, longest: Duration, is_wanted: impl Fn(&str) -> bool) -> Option<bool> {
        let mut notifications = self.client.notifications();
        let first = notifications.timeout_iter(longest).next().ok()?;
        let rest: Vec<_> = notifications.iter().collect().ok()?;
        drop(notifications);
        let has_news = first.iter().chain(&rest).any(|it| is_wanted(it.payload()));
        (!self.client.is_closed()).then_some(has_news)
    }

    fn with_settings<T>(
        &mut self,
        work: impl FnOnce(&mut Client) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.in_transaction || self.prepared.is_some() {
            return work(&mut self.client);
        }
        let done = self.begin("").and_then(|()| work(&mut self.client));
        let ended = self.end(if done.is_ok() { "COMMIT" } else { "ROLLBACK" });
        done.and_then(|result| ended.map(|()| result))
    }
}
