//! Workers' leases and their holds on instances, all by the server's clock.
//!
//! The column `stirs` counts the times that an instance was notified of a change in a child.

use crate::PostgresStore;
use whip_core::Text;
use whip_core::time::Millis;
use whip_store::{Agenda, SqlStore, Standing, StoreError, Workers};

/// No one can renew while no server takes writes, so every lease starts afresh when one starts,
/// recovers from a crash or is promoted.
macro_rules! lease_ends {
    () => {
        "length + greatest(
            renewed_at,
            CAST(extract(epoch FROM pg_postmaster_start_time()) * 1000 AS BIGINT),
            coalesce((SELECT noticed_at FROM last_recovery), now_ms())
        )"
    };
}

/// Begins each statement that judges leases.
macro_rules! noticing_recovery {
    () => {
        "WITH noticed AS (
            INSERT INTO last_recovery (noticed_at)
            SELECT now_ms() WHERE NOT EXISTS (SELECT FROM last_recovery) ON CONFLICT DO NOTHING
        )"
    };
}

/// A condition that holds, and spares its statement the wait for the disk. If a crash undoes such a
/// write, the instance is due now or when its hold ends.
macro_rules! unflushed {
    () => {
        "set_config('synchronous_commit', 'off', true) = 'off'"
    };
}

/// Short enough to add to the time.
fn bounded(length: Millis) -> Millis {
    length.min(Millis::MAX / 8)
}

impl Workers for PostgresStore {
    fn renew_lease(&self, worker: &str, _now: Millis, length: Millis) -> Result<(), StoreError> {
        let renew = concat!(
            noticing_recovery!(),
            ", expired AS (DELETE FROM workers WHERE name <> ?1 AND now_ms() >= ",
            lease_ends!(),
            ") INSERT INTO workers VALUES (?1, now_ms(), ?2)
            ON CONFLICT (name) DO UPDATE SET renewed_at = now_ms(), length = ?2"
        );
        self.tables().run(renew, (worker, bounded(length))).map(drop)
    }

    fn holds_lease(&self, worker: &str, _now: Millis) -> Result<bool, StoreError> {
        let live = concat!(
            noticing_recovery!(),
            " SELECT 1 FROM workers WHERE name = ?1 AND now_ms() < ",
            lease_ends!()
        );
        self.tables().run(live, [worker])
    }

    fn instances_after(&self, seen: usize) -> Result<Vec<String>, StoreError> {
        let ids =
            self.tables().rows("SELECT id FROM instances ORDER BY number OFFSET ?1", [seen])?;
        Ok(ids.into_iter().map(|(id,)| id).collect())
    }
}

impl Agenda for PostgresStore {
    fn pick(&self, worker: &str, most: usize, hold: Millis) -> Result<Vec<Standing>, StoreError> {
        let pick = concat!(
            "UPDATE instances SET worker = ?1, due_at = now_ms() + ?3 WHERE number = ANY (ARRAY(
                SELECT number FROM instances WHERE due_at <= now_ms()
                ORDER BY due_at LIMIT ?2 FOR UPDATE SKIP LOCKED
            )) AND ",
            unflushed!(),
            " RETURNING id, sequence, stirs"
        );
        self.tables().rows(pick, (worker, most, bounded(hold)))
    }

    fn hold(
        &self,
        worker: &str,
        instances: &[&str],
        hold: Millis,
    ) -> Result<Vec<Standing>, StoreError> {
        let extend = concat!(
            "WITH extended AS (
                UPDATE instances SET due_at = now_ms() + ?3
                WHERE id = ANY (?2) AND worker = ?1 AND due_at - now_ms() < CAST(?3 AS BIGINT) * 3 / 4 AND ",
            unflushed!(),
            ") SELECT id, sequence, stirs FROM instances WHERE id = ANY (?2)"
        );
        self.tables().rows(extend, (worker, instances, bounded(hold)))
    }

    fn put_back(
        &self,
        worker: &str,
        served: &Standing,
        wait: Option<Millis>,
    ) -> Result<(), StoreError> {
        let put_back = concat!(
            "UPDATE instances SET worker = NULL,
                due_at = now_ms() + CASE WHEN (sequence, stirs) = (?3, ?4) THEN CAST(?5 AS BIGINT) ELSE 0 END
            WHERE id = ?2 AND worker = ?1 AND ",
            unflushed!()
        );
        let Standing { instance, sequence, notifications } = served;
        self.tables()
            .run(put_back, (worker, instance, sequence, notifications, wait.map(bounded)))
            .map(drop)
    }

    fn adopt(&self, parent: &str, children: &[Text]) -> Result<(), StoreError> {
        let adopt = "WITH adopted AS (
                UPDATE instances SET parent = (SELECT number FROM instances WHERE id = ?1)
                WHERE id = ANY (?2) AND parent IS NULL RETURNING 1
            ) UPDATE instances SET stirs = stirs + 1,
                due_at = CASE WHEN worker IS NULL THEN least(due_at, now_ms()) ELSE due_at END
            WHERE id = ?1 AND EXISTS (SELECT FROM adopted)";
        self.tables().run(adopt, (parent, children)).map(drop)
    }

    fn notify_parent(&self, child: &str) -> Result<(), StoreError> {
        let notify = "UPDATE instances SET stirs = stirs + 1,
                due_at = CASE WHEN worker IS NULL THEN least(due_at, now_ms()) ELSE due_at END
            WHERE number = (SELECT parent FROM instances WHERE id = ?1)";
        self.tables().run(notify, [child]).map(drop)
    }
}
