//! Which instances need a turn, and which follower holds each.
//!
//! It only saves work. Two workers that serve one instance are still kept apart by its log. So its
//! own writes do not wait for the disk: if a crash undoes one, the instance is due as it was
//! before, or when its hold lapses.

use crate::driver::{Statement, ToCell, Write};
use crate::{SqlStore, StoreError, bounded};
use std::any::Any;
use whip_core::Text;
use whip_core::time::Millis;

/// `now` is the caller's clock, which a store that several machines share replaces by its own.
pub trait Agenda {
    /// Takes up to `most` due instances, longest due first: those that no one holds, those whose
    /// holder's hold has lapsed (due or not), and, not counted in `most`, the due ones that this
    /// worker holds. Each is then held by the worker, and not due. It writes nothing if there are none.
    ///
    /// All of a worker's holds end together, so taking any extends the rest. A worker is given
    /// all that it holds if they have lapsed, or if it may not have heard the last answer.
    fn pick(
        &self,
        worker: &str,
        now: Millis,
        most: usize,
        hold: Millis,
    ) -> Result<Picked, StoreError>;

    /// Extends all the worker's holds.
    fn hold(&self, worker: &str, now: Millis, hold: Millis) -> Result<(), StoreError>;

    /// In one transaction, for each that the worker still holds: ends the hold, makes it due at the
    /// sooner of its due time (set if something woke it since the pick) and `now + wait`, and
    /// replaces its watches. A watch that it had already keeps its place in line.
    fn put_back(&self, worker: &str, now: Millis, resting: &[Resting]) -> Result<(), StoreError>;

    /// The distinct watches, at a cost that does not grow with the watchers of each.
    fn watched(&self) -> Result<Vec<Watch>, StoreError>;

    /// Makes due the `most` oldest watchers of this watch (of every stamp's if `stamp` is `None`),
    /// removes those watches, and counts them. It writes nothing if there are none.
    fn wake_watchers(
        &self,
        topic: &str,
        stamp: Option<&str>,
        now: Millis,
        most: usize,
    ) -> Result<usize, StoreError>;

    /// Makes it due, if the store has it.
    fn wake(&self, instance: &str, now: Millis) -> Result<(), StoreError>;

    /// Until the guard is dropped, calls `ring` from another thread soon after another process has
    /// made an instance due. It is a hint: it may be missed, and may come for no reason.
    fn listen(&self, ring: Box<dyn Fn() + Send>) -> Result<Box<dyn Any>, StoreError>;
}

/// Something outside an instance's log that it waits on, and how that stood when it last looked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
pub struct Watch {
    pub topic: String,
    pub stamp: String,
}

#[derive(Clone, Debug)]
pub struct Resting {
    pub instance: Text,
    pub wait: Option<Millis>,
    pub watches: Vec<Watch>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Picked {
    pub instances: Vec<Text>,
    /// How long until another is due for this worker, or another's hold lapses.
    pub next: Option<Millis>,
}

/// An assignment that makes a row due by the time `?1`, and keeps its place if it is due already.
macro_rules! make_due {
    () => {
        "due_at = CASE WHEN due_at <= clock(?1) THEN due_at ELSE clock(?1) END"
    };
}
pub(crate) use make_due;

/// The front of the queue, this worker's due instances, and the workers that hold any.
const LOOK: &str = "
    SELECT * FROM (
        SELECT 'free', id, due_at - clock(?1) FROM instances
        WHERE worker IS NULL AND due_at IS NOT NULL ORDER BY worker, due_at, number LIMIT ?3
    ) AS free
    UNION ALL SELECT 'own', id, due_at - clock(?1) FROM instances
        WHERE worker = ?2 AND due_at IS NOT NULL
    UNION ALL SELECT 'holder', name, expires_at - clock(?1) FROM holders
        WHERE (SELECT 1 FROM instances WHERE worker = name LIMIT 1) = 1";

#[derive(serde::Deserialize)]
#[serde(rename_all = "snake_case")]
enum Seen {
    Free,
    Own,
    Holder,
}

impl Agenda for SqlStore {
    fn pick(
        &self,
        worker: &str,
        now: Millis,
        most: usize,
        hold: Millis,
    ) -> Result<Picked, StoreError> {
        let (tables, one_more) = (self.tables(), most.saturating_add(1));
        let (mut own, mut others, mut next) = (vec![], vec![], None);
        let mut wants_all = self.is_pick_unanswered.get();
        let mut note = |wait: Millis| next = Some(wait.max(0).min(next.unwrap_or(Millis::MAX)));
        for (seen, name, wait) in tables.rows::<(_, Text, Millis)>(LOOK, (now, worker, one_more))? {
            match seen {
                Seen::Own => own.push((wait, name)),
                Seen::Holder if *name == *worker => wants_all |= wait <= 0,
                _ if wait > 0 => note(wait),
                Seen::Free => others.push((wait, name)),
                Seen::Holder => {
                    let held = "SELECT id FROM instances WHERE worker = ?1 LIMIT ?2";
                    let held = tables.column(held, (&name, one_more))?;
                    others.extend(held.into_iter().map(|id| (wait, id)));
                }
            }
        }
        others.sort_by_key(|(wait, _)| *wait);
        others.drain(most.min(others.len())..).for_each(|(wait, _)| note(wait));
        own.append(&mut others);
        own.sort_by_key(|(wait, _)| *wait);
        let mut instances = Vec::from_iter(own.into_iter().map(|(_, id)| id));
        if wants_all {
            let held = "SELECT id FROM instances WHERE worker = ?1 AND due_at IS NULL";
            instances.extend(tables.column::<Text>(held, [worker])?);
        }
        if instances.is_empty() {
            self.is_pick_unanswered.set(false);
            return Ok(Picked { instances, next });
        }

        // Another worker may have been quicker. A repeat finds them this worker's, and has them too.
        let take = "UPDATE instances SET worker = ?2, due_at = NULL WHERE id = ANY (?3) AND CASE
                WHEN worker IS NULL THEN due_at <= clock(?1)
                WHEN worker = ?2 THEN true
                ELSE (SELECT expires_at <= clock(?1) FROM holders WHERE name = worker)
            END RETURNING id";
        let idle = "DELETE FROM holders WHERE expires_at <= clock(?1)
            AND (SELECT 1 FROM instances WHERE worker = name LIMIT 1) IS NULL";
        self.is_pick_unanswered.set(true);
        let mut taken: Vec<Text> = tables.write_as(Write::Unsynced, || {
            let is_known =
                "UPDATE holders SET expires_at = clock(?1) + ?3 WHERE name = ?2 RETURNING 1";
            if !tables.run(is_known, (now, worker, bounded(hold)))? {
                tables.run(idle, [now])?;
                let enter =
                    "INSERT INTO holders VALUES (?2, clock(?1) + ?3) ON CONFLICT DO NOTHING";
                tables.run(enter, (now, worker, bounded(hold)))?;
            }
            tables.column(take, (now, worker, &instances))
        })?;
        self.is_pick_unanswered.set(false);
        if taken.len() < instances.len() {
            taken.sort();
            instances.retain(|id| taken.binary_search(id).is_ok());
            next = Some(0);
        }
        Ok(Picked { instances, next })
    }

    fn hold(&self, worker: &str, now: Millis, hold: Millis) -> Result<(), StoreError> {
        let (hold, extend) = (
            bounded(hold),
            "UPDATE holders SET expires_at = clock(?1) + ?3 WHERE name = ?2 RETURNING 0 AS number",
        );
        let extend = Statement::new(extend, [now.cell(), worker.cell(), hold.cell()]);
        self.tables().chain(Write::Unsynced, &extend, &[]).map(drop)
    }

    fn put_back(&self, worker: &str, now: Millis, resting: &[Resting]) -> Result<(), StoreError> {
        match resting {
            [] => {}
            [one] => self.put_back_one(worker, now, one)?,
            _ => self.tables().write_as(Write::Unsynced, || {
                resting.iter().try_for_each(|one| self.put_back_one(worker, now, one))
            })?,
        }
        if resting.iter().any(|it| it.wait.is_some_and(|wait| wait <= 0)) {
            self.tables().ring();
        }
        Ok(())
    }

    fn watched(&self) -> Result<Vec<Watch>, StoreError> {
        // Each step of the recursion is one look-up, which leaps over a watch's other watchers.
        let distinct = "WITH RECURSIVE seen (key) AS (
                SELECT (SELECT watch_key FROM watches ORDER BY watch_key LIMIT 1)
                UNION ALL SELECT (
                    SELECT watch_key FROM watches WHERE watch_key > key ORDER BY watch_key LIMIT 1
                ) FROM seen WHERE key IS NOT NULL
            ) SELECT
                (SELECT topic FROM watches WHERE watch_key = key ORDER BY number LIMIT 1),
                (SELECT stamp FROM watches WHERE watch_key = key ORDER BY number LIMIT 1)
            FROM seen WHERE key IS NOT NULL";
        let mut watches: Vec<Watch> = self.tables().rows(distinct, ())?;
        watches.sort();
        Ok(watches)
    }

    fn wake_watchers(
        &self,
        topic: &str,
        stamp: Option<&str>,
        now: Millis,
        most: usize,
    ) -> Result<usize, StoreError> {
        let (column, key) = match stamp {
            Some(stamp) => ("watch_key", key_of(&[topic, stamp])),
            None => ("topic_key", key_of(&[topic])),
        };
        let oldest =
            format!("SELECT number FROM watches WHERE {column} = ?1 ORDER BY number LIMIT ?2");
        if !self.tables().run(&oldest, (&key, most.min(1)))? {
            return Ok(0);
        }
        let remove = format!(
            "DELETE FROM watches WHERE {column} = ?1 AND number = ANY (ARRAY({oldest}))
             RETURNING instance AS number"
        );
        let wake = concat!(
            "UPDATE instances SET ",
            make_due!(),
            " WHERE number = ANY (ARRAY(SELECT number FROM head))"
        );
        let remove = Statement::new(&remove, [key.cell(), most.cell()]);
        let wake = Statement::new(wake, [now.cell()]);
        self.tables().chain(Write::Unsynced, &remove, &[wake]).inspect(|_| self.tables().ring())
    }

    fn wake(&self, instance: &str, now: Millis) -> Result<(), StoreError> {
        let wake = concat!("UPDATE instances SET ", make_due!(), " WHERE id = ?2 RETURNING number");
        let wake = Statement::new(wake, [now.cell(), instance.cell()]);
        self.tables().chain(Write::Unsynced, &wake, &[]).map(|_| self.tables().ring())
    }

    fn listen(&self, ring: Box<dyn Fn() + Send>) -> Result<Box<dyn Any>, StoreError> {
        self.tables().listen(ring)
    }
}

impl SqlStore {
    fn put_back_one(&self, worker: &str, now: Millis, resting: &Resting) -> Result<(), StoreError> {
        let Resting { instance, wait, watches } = resting;
        let release = "UPDATE instances SET worker = NULL, due_at = CASE
                WHEN due_at IS NULL OR due_at > clock(?1) + ?4 THEN clock(?1) + ?4 ELSE due_at END
            WHERE id = ?3 AND worker = ?2 RETURNING number";
        let forget = "DELETE FROM watches
            WHERE instance = (SELECT number FROM head) AND NOT (watch_key = ANY (?1))";
        let add = "INSERT INTO watches (instance, watch_key, topic_key, topic, stamp)
            SELECT number, ?1, ?2, ?3, ?4 FROM head WHERE true ON CONFLICT DO NOTHING";
        let wait = wait.map(bounded);
        let release =
            Statement::new(release, [now.cell(), worker.cell(), instance.cell(), wait.cell()]);
        let keys = Vec::from_iter(watches.iter().map(|it| key_of(&[&it.topic, &it.stamp])));
        let topics = Vec::from_iter(watches.iter().map(|it| key_of(&[&it.topic])));
        let mut rest = vec![Statement::new(forget, [keys.cell()])];
        for (Watch { topic, stamp }, (key, topic_key)) in
            watches.iter().zip(keys.iter().zip(&topics))
        {
            rest.push(Statement::new(add, [key, topic_key, topic, stamp].map(String::cell)));
        }
        self.tables().chain(Write::Unsynced, &release, &rest).map(drop)
    }
}

/// A topic may be as long as a user likes, and PostgreSQL's indexes refuse a long key.
fn key_of(parts: &[&str]) -> String {
    crate::digest(parts)[..32].into()
}
