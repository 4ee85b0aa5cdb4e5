//! The effects on leases, counters and ledgers. Each completes, whichever variant it gives.

use super::stamp;
use crate::Error;
use crate::docket::Place;
use crate::providers::Answer;
use serde_json::{Value as Json, json};
use whip_core::catalogue::input;
use whip_core::clock;
use whip_core::ir::resources::{Counter, Lease, Ledger, Period};
use whip_core::state::Outcome;
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_providers::job::Job;
use whip_providers::ran::failure;
use whip_store::workspace::{Consumption, Coordination, Resource};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Acquire,
    Renew,
    Release,
    Consume,
    Append,
}

pub(crate) fn ask(
    operation: Operation,
    job: &Job,
    store: &Coordination,
    now: Millis,
) -> Result<Answer, Error> {
    let (resources, name) = (&job.program().resources, job.target());
    let lease = resources.leases.get(name);
    let outcome = match operation {
        Operation::Acquire => match lease {
            Some(lease) => return acquire(job, lease, store, now),
            None => None,
        },
        Operation::Renew => lease.map(|it| renew(job, it, store, now)),
        Operation::Release => lease.map(|it| release(job, it, store, now)),
        Operation::Consume => resources.counters.get(name).map(|it| consume(job, it, store, now)),
        Operation::Append => resources.ledgers.get(name).map(|it| append(job, it, store, now)),
    };
    let undeclared = || Ok(failure(format!("`{name}` is not declared"), "unknown_resource"));
    outcome.unwrap_or_else(undeclared).map(Answer::Ready)
}

fn resource<'a>(job: &'a Job, shared: bool, key: &'a str) -> Resource<'a> {
    let owner = if shared { Resource::SHARED } else { &job.program().workflow };
    Resource { owner, name: job.target(), key }
}

fn acquire(job: &Job, lease: &Lease, store: &Coordination, now: Millis) -> Result<Answer, Error> {
    let input::AcquireLease { key, wait, .. } = job.input();
    let (key, ttl) = (key.as_text(), clock::millis(lease.ttl_seconds));
    let slot = resource(job, lease.shared, &key);
    let gives_up = wait.map_or(now, |wait| job.queued_at.saturating_add(wait));
    let terms = (lease.slots, ttl);
    let is_held = store.acquire(slot, &job.instance, terms, gives_up - now, stamp(job, now))?;
    if !is_held && now < gives_up {
        return Ok(Answer::Waiting {
            place: Some(Place::Lease(slot.line())),
            wake: Some(gives_up),
        });
    }
    Ok(Answer::Ready(of_lease(job, slot, if is_held { "Held" } else { "Contended" }, json!({}))))
}

fn renew(job: &Job, lease: &Lease, store: &Coordination, now: Millis) -> Result<Outcome, Error> {
    let input::RenewLease { key, ttl, .. } = job.input();
    let (key, ttl) = (key.as_text(), ttl.unwrap_or(clock::millis(lease.ttl_seconds)));
    let slot = resource(job, lease.shared, &key);
    Ok(match store.renew(slot, &job.instance, ttl, stamp(job, now))? {
        Some(expiry) => {
            of_lease(job, slot, "Renewed", json!({"expires_at": clock::format(expiry)}))
        }
        None => of_lease(job, slot, "NotHeld", json!({})),
    })
}

fn release(job: &Job, lease: &Lease, store: &Coordination, now: Millis) -> Result<Outcome, Error> {
    let key = job.input::<input::ReleaseLease>().key.as_text();
    let slot = resource(job, lease.shared, &key);
    let released = store.release(slot, &job.instance, stamp(job, now))?;
    Ok(of_lease(job, slot, "Released", json!({"released": released})))
}

fn of_lease(job: &Job, slot: Resource, variant: &str, mut own: Json) -> Outcome {
    own["variant"] = json!(variant);
    job.completed(format!("{variant}: {} for {}", slot.name, slot.key), &own)
}

fn consume(
    job: &Job,
    counter: &Counter,
    store: &Coordination,
    now: Millis,
) -> Result<Outcome, Error> {
    let input::Consume { key, amount, .. } = job.input();
    let amount = match *amount {
        Value::Int(amount) => amount,
        // One past the range of an int saturates, and is over any cap.
        Value::Float(amount) if amount.fract() == 0.0 => amount as i64,
        _ => return Ok(failure("the amount is not a whole number", "invalid_amount")),
    };
    let period = match period(counter, now) {
        Ok(period) => period,
        Err(problem) => return Ok(failure(problem, "unknown_timezone")),
    };
    let key = key.as_text();
    let budget = resource(job, counter.shared, &key);
    let Consumption { spent, remaining, period } =
        store.consume(budget, &period, counter.cap, amount, stamp(job, now))?;
    let variant = if spent { "Ok" } else { "Over" };
    let result = json!({"variant": variant, "remaining": remaining, "period": period});
    Ok(job.completed(format!("{variant}: {} for {key} has {remaining} left", budget.name), &result))
}

/// The name of the period that `now` is in. Later periods sort later.
fn period(counter: &Counter, now: Millis) -> Result<String, String> {
    let pattern = match counter.reset {
        Period::Hourly => "%Y-%m-%dT%H",
        Period::Daily => "%Y-%m-%d",
        Period::Weekly => "%G-W%V",
        Period::Monthly => "%Y-%m",
    };
    Ok(clock::zoned(now, counter.timezone.as_deref())?.strftime(pattern).to_string())
}

fn append(job: &Job, ledger: &Ledger, store: &Coordination, now: Millis) -> Result<Outcome, Error> {
    let entry = job.input::<input::Append>().entry;
    let partition = entry.field(&ledger.partition_by).as_text();
    let (place, retain) =
        (resource(job, ledger.shared, &partition), clock::millis(ledger.retain_seconds));
    let seq = store.append(place, &entry.to_plain(), &job.instance, retain, stamp(job, now))?;
    let result = json!({"partition": partition, "seq": seq});
    Ok(job.completed(format!("Appended: entry {seq} of {}", place.name), &result))
}

#[test]
fn a_period_follows_its_zones_calendar() {
    // 2027-01-01T03:30:00Z, a Friday in the last week of 2026.
    let now = 1_798_774_200_000;
    let name = |reset, zone: &str| {
        period(&Counter { shared: false, cap: 1, reset, timezone: Some(zone.into()) }, now)
    };
    assert_eq!(name(Period::Hourly, "UTC").unwrap(), "2027-01-01T03");
    assert_eq!(name(Period::Daily, "America/New_York").unwrap(), "2026-12-31");
    assert_eq!(name(Period::Weekly, "UTC").unwrap(), "2026-W53");
    assert_eq!(name(Period::Monthly, "Asia/Tokyo").unwrap(), "2027-01");
    assert!(name(Period::Daily, "Mars/Olympus").unwrap_err().contains("Mars/Olympus"));
}
