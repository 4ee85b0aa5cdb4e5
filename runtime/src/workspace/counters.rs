//! Counters: a budget for each key, which starts afresh in each period.

use super::{Coordination, Resource, Stamp, once};
use crate::store::StoreError;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consumption {
    pub spent: bool,
    pub remaining: i64,
    pub period: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CounterRow {
    pub owner: String,
    pub counter: String,
    pub key: String,
    pub period: String,
    pub consumed: i64,
    pub cap: i64,
}

impl Coordination {
    /// Spends all of `amount`, or nothing if it is negative or would pass the cap.
    pub fn consume(
        &self,
        counter: Resource,
        period: &str,
        cap: i64,
        amount: i64,
        stamp: Stamp,
    ) -> Result<Consumption, StoreError> {
        let Resource { owner, name, key } = counter;
        once(&self.0, stamp, |write| {
            let used: i64 = write.query_row(
                "SELECT coalesce(max(used), 0) FROM counters
                 WHERE owner = ? AND resource = ? AND key = ? AND period = ?",
                (owner, name, key, period),
                |row| row.get(0),
            )?;
            let total = used.checked_add(amount).filter(|total| amount >= 0 && *total <= cap);
            if let Some(total) = total {
                let row = (owner, name, key, period, total, cap);
                write.execute("REPLACE INTO counters VALUES (?, ?, ?, ?, ?, ?)", row)?;
            }
            let remaining = cap.saturating_sub(total.unwrap_or(used)).max(0);
            Ok(Consumption { spent: total.is_some(), remaining, period: period.into() })
        })
    }

    /// Each key's latest period.
    pub fn counters(&self) -> Result<Vec<CounterRow>, StoreError> {
        self.0.read(|connection| {
            let mut query = connection.prepare(
                "SELECT owner, resource, key, max(period), used, cap FROM counters
                 GROUP BY owner, resource, key ORDER BY owner, resource, key",
            )?;
            let rows = query.query_map([], |row| {
                let (owner, counter, key, period, consumed, cap) = row.try_into()?;
                Ok(CounterRow { owner, counter, key, period, consumed, cap })
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }
}
