//! `leases`, `counters` and `ledger`: the rows of the coordination store.

use crate::cli::Context;
use crate::failure::{Exit, Failure};
use crate::output::{abridged, table};
use clap::Args;
use whip_core::clock;
use whip_store::StoreError;
use whip_store::workspace::{Coordination, CounterRow, Hold, LedgerRow};

#[derive(Args)]
pub struct Arguments {
    /// Only the resource of this name
    name: Option<String>,
}

#[derive(Args)]
pub struct LedgerArguments {
    #[command(flatten)]
    ledger: Arguments,
    /// Only the entries of this partition
    #[arg(long, value_name = "VALUE")]
    partition: Option<String>,
}

impl Arguments {
    fn rows<T>(
        &self,
        context: &Context,
        read: impl FnOnce(&Coordination) -> Result<Vec<T>, StoreError>,
        name: fn(&T) -> &String,
    ) -> Result<Vec<T>, Failure> {
        let store = context.host.workspace.existing_coordination()?;
        let mut rows = store.map(read).transpose()?.unwrap_or_default();
        rows.retain(|row| self.name.as_ref().is_none_or(|wanted| wanted == name(row)));
        Ok(rows)
    }
}

pub fn leases(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let now = context.host.clock.now();
    let holds = arguments.rows(context, |store| store.holds(now), |hold| &hold.resource)?;
    context.output.succeed(&holds, || {
        let rows = holds.iter().map(|Hold { owner, resource, key, holder, expires_at, .. }| {
            [owner, resource, key, holder, &clock::format(*expires_at)].map(abridged)
        });
        table(["OWNER", "LEASE", "KEY", "HOLDER", "EXPIRES"], rows, "No leases are held.")
    })
}

pub fn counters(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let counters = arguments.rows(context, Coordination::counters, |row| &row.counter)?;
    context.output.succeed(&counters, || {
        let rows =
            counters.iter().map(|CounterRow { owner, counter, key, period, consumed, cap }| {
                [owner, counter, key, period, &format!("{consumed} of {cap}")].map(abridged)
            });
        table(["OWNER", "COUNTER", "KEY", "PERIOD", "USED"], rows, "No counter has been spent.")
    })
}

pub fn ledger(arguments: &LedgerArguments, context: &mut Context) -> Result<Exit, Failure> {
    let now = context.host.clock.now();
    let mut entries =
        arguments.ledger.rows(context, |store| store.ledger_entries(now), |row| &row.ledger)?;
    entries.retain(|row| arguments.partition.as_ref().is_none_or(|it| *it == row.partition));
    context.output.succeed(&entries, || {
        let rows = entries.iter().map(|row| {
            let LedgerRow { owner, ledger, partition, seq, entry, appended_at, .. } = row;
            let at = clock::format(*appended_at);
            [owner, ledger, &seq.to_string(), partition, &at, &entry.to_string()].map(abridged)
        });
        let heading = ["OWNER", "LEDGER", "SEQ", "PARTITION", "APPENDED", "ENTRY"];
        table(heading, rows, "No ledger entries.")
    })
}
