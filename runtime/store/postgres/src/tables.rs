//! The driver for PostgreSQL: the schema's tables, as the store and the workspace see them.

use crate::Server;
use crate::cells::cells;
use crate::listening::{OWN_PAYLOAD, listen};
use crate::schema::identity;
use std::any::Any;
use std::fmt::Write as _;
use std::rc::Rc;
use whip_core::time::Millis;
use whip_store::driver::{Cell, Rows, Statement, Tables, ToCell, Transaction, Write};
use whip_store::workspace::{Part, Source};
use whip_store::{SqlStore, StoreError};

/// A longer chain is run a statement at a time, so that there are few shapes to prepare and keep.
const LONGEST_JOINED: usize = 12;

const UNSYNCED: &str = "set_config('synchronous_commit', 'off', true)";

/// The tables whose exclusive transactions all take the same advisory lock.
pub(crate) struct LockedTables {
    pub server: Rc<Server>,
    pub lock: &'static str,
}

impl Server {
    /// The store, which with `create` is made if there is none.
    pub fn store(self: &Rc<Self>, create: bool) -> Result<Option<SqlStore>, StoreError> {
        let tables = LockedTables { server: self.clone(), lock: "store" };
        Ok(self.find_schema(create)?.then(|| SqlStore::on(Box::new(tables))))
    }

    /// A part of the workspace, in this schema.
    pub fn part(self: &Rc<Self>, part: Part) -> Source {
        let server = self.clone();
        let lock = part.name();
        Box::new(move |create| {
            let tables =
                || Box::new(LockedTables { server: server.clone(), lock }) as Box<dyn Tables>;
            Ok(server.find_schema(create)?.then(tables))
        })
    }
}

impl Tables for LockedTables {
    fn query(&self, statement: &str, given: &[Cell], each: &mut Rows) -> Result<(), StoreError> {
        for row in self.server.call(|session| session.query(statement, given))? {
            let cells = cells(&row).map_err(|error| self.unusable(error.to_string()))?;
            if each(&cells)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn transaction(&self, kind: Write, work: &mut Transaction) -> Result<(), StoreError> {
        let (schema, lock) = (&self.server.address()?.schema, self.lock);
        let first = match kind {
            Write::Exclusive => {
                format!("SELECT pg_advisory_xact_lock(hashtext('{schema}'), hashtext('{lock}'))")
            }
            Write::Durable => String::new(),
            Write::Unsynced => format!("SELECT {UNSYNCED}"),
        };
        self.server.transaction(&first, work)
    }

    /// As one statement, it is one round trip.
    fn chain(
        &self,
        kind: Write,
        head: &Statement,
        rest: &[Statement],
    ) -> Result<usize, StoreError> {
        let tables: &dyn Tables = self;
        if kind == Write::Exclusive || rest.len() > LONGEST_JOINED {
            return tables.chain_in_turn(kind, head, rest);
        }
        let mut sql = format!("WITH head AS ({})", head.sql);
        let mut given = Vec::from_iter(head.given.iter().map(Cell::cell));
        for (at, statement) in rest.iter().enumerate() {
            write!(sql, ", step_{at} AS ({})", renumbered(statement.sql, given.len())).ok();
            given.extend(statement.given.iter().map(Cell::cell));
        }
        sql += " SELECT count(*) FROM head";
        if kind == Write::Unsynced && !self.server.is_in_transaction() {
            write!(sql, " WHERE {UNSYNCED} = 'off'").ok();
        }
        Ok(tables.cell(&sql, &given[..])?.unwrap_or(0))
    }

    /// It follows the commit. Within it, `NOTIFY` would make all commits wait for one another's disk.
    fn ring(&self) {
        let Ok(address) = self.server.address() else { return };
        let given = [address.schema.cell(), OWN_PAYLOAD.cell()];
        self.server.attempt(|session| session.query("SELECT pg_notify(?1, ?2)", &given)).ok();
    }

    fn listen(&self, ring: Box<dyn Fn() + Send>) -> Result<Box<dyn Any>, StoreError> {
        let guard = listen(self.server.address()?.clone(), ring);
        Ok(Box::new(guard.map_err(|it| self.unusable(format!("cannot start a thread: {it}")))?))
    }

    fn check_identity(&self) -> Result<(), StoreError> {
        let tables: &dyn Tables = self;
        let is_there = "SELECT 1 WHERE to_regclass('whip_version') IS NOT NULL";
        let fate = match identity(tables) {
            Ok(found) if found == *self.server.identity.borrow() => return Ok(()),
            Ok(_) => "replaced or upgraded",
            Err(error) if error.is_outage() || tables.run(is_there, ())? => return Err(error),
            Err(_) => "deleted",
        };
        Err(self.unusable(format!("its schema was {fate} while this process had it open")))
    }

    /// The server keeps most of it for the same tables. Only `VACUUM FULL` would not, and it locks them.
    fn reclaim(&self) -> Result<(), StoreError> {
        let names = match self.lock {
            "store" => {
                "instances batches instance_programs programs snapshots metadata inbox file_contents file_manifests"
            }
            _ => "receipts",
        };
        let schema = &self.server.address()?.schema;
        let names = Vec::from_iter(names.split(' ').map(|name| format!("\"{schema}\".{name}")));
        self.server.call(|session| session.run_alone(&format!("VACUUM {}", names.join(", "))))
    }

    fn exclude_writers(&self, table: &str) -> Result<(), StoreError> {
        self.server.call(|session| {
            session.run_script(&format!("LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE"))
        })
    }

    /// That is its start, its recovery from a crash, or its promotion.
    fn serving_since(&self) -> Result<Option<Millis>, StoreError> {
        let since = "WITH noticed AS (
                INSERT INTO last_recovery (noticed_at)
                SELECT now_ms() WHERE NOT EXISTS (SELECT FROM last_recovery) ON CONFLICT DO NOTHING
            ) SELECT greatest(
                CAST(extract(epoch FROM pg_postmaster_start_time()) * 1000 AS BIGINT),
                coalesce((SELECT noticed_at FROM last_recovery), now_ms())
            )";
        (self as &dyn Tables).cell(since, ())
    }

    fn unusable(&self, cause: String) -> StoreError {
        self.server.unusable(cause)
    }

    fn repeats(&self) -> bool {
        true
    }

    fn now(&self, callers: Millis) -> Result<Millis, StoreError> {
        Ok((self as &dyn Tables).cell("SELECT clock(?1)", [callers])?.expect("it gives a row"))
    }
}

/// The statement with its parameters moved up by `offset`.
fn renumbered(statement: &str, offset: usize) -> String {
    let mut parts = statement.split('?');
    let first = parts.next().unwrap_or_default().to_string();
    parts.fold(first, |sql, part| {
        let rest = part.trim_start_matches(|it: char| it.is_ascii_digit());
        let number: usize = part[..part.len() - rest.len()].parse().expect("it is a parameter");
        format!("{sql}?{}{rest}", number + offset)
    })
}
