//! Counters: a budget for each key, which starts afresh in each period.

use super::{Coordination, Resource, Stamp};
use crate::StoreError;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consumption {
    pub spent: bool,
    pub remaining: i64,
    pub period: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
        self.0.once(stamp, |_| {
            let find = "SELECT used FROM counters
                WHERE owner = ?1 AND resource = ?2 AND key = ?3 AND period = ?4";
            let found: Option<i64> = self.0.cell(find, (owner, name, key, period))?;
            let used = found.unwrap_or(0);
            let total = used.checked_add(amount).filter(|total| amount >= 0 && *total <= cap);
            if let Some(total) = total {
                let keep = match found {
                    None => "INSERT INTO counters VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                    Some(_) => {
                        "UPDATE counters SET used = ?5, cap = ?6
                         WHERE owner = ?1 AND resource = ?2 AND key = ?3 AND period = ?4"
                    }
                };
                self.0.run(keep, (owner, name, key, period, total, cap))?;
            }
            let remaining = cap.saturating_sub(total.unwrap_or(used)).max(0);
            Ok(Consumption { spent: total.is_some(), remaining, period: period.into() })
        })
    }

    /// Each key's latest period.
    pub fn counters(&self) -> Result<Vec<CounterRow>, StoreError> {
        let latest = "SELECT owner, resource, key, period, used, cap FROM counters
            WHERE (owner, resource, key, period) IN (
                SELECT owner, resource, key, max(period) FROM counters GROUP BY owner, resource, key
            ) ORDER BY owner, resource, key";
        self.0.rows(latest, ())
    }
}
