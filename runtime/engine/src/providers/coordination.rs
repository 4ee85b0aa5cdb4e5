//! The effects on leases, counters and ledgers. Each completes, whichever variant it gives.

use super::stamp;
use crate::Error;
use crate::providers::Answer;
use serde_json::json;
use whip_core::clock;
use whip_core::ir::resources::{Counter, Lease, Ledger, Period};
use whip_core::state::Outcome;
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_providers::job::Job;
use whip_providers::ran::failure;
use whip_providers::shape::text_of;
use whip_store::workspace::{Consumption, Coordination, Resource};

/// No one tells a waiter that a slot is free, so `dev --wait` looks this often.
const LOOK_AGAIN: Millis = 250;

pub(super) fn ask(job: &Job, store: &Coordination, now: Millis) -> Result<Answer, Error> {
    let (resources, name) = (&job.program().resources, job.target());
    let answer = match job.kind() {
        "counter.consume" => {
            resources.counters.get(name).map(|it| consume(job, it, store, now).map(Answer::Ready))
        }
        "ledger.append" => {
            resources.ledgers.get(name).map(|it| append(job, it, store, now).map(Answer::Ready))
        }
        _ => resources.leases.get(name).map(|it| lease(job, it, store, now)),
    };
    let undeclared = || failure(format!("`{name}` is not declared"), "unknown_resource");
    answer.unwrap_or_else(|| Ok(Answer::Ready(undeclared())))
}

fn resource<'a>(job: &'a Job, shared: bool, key: &'a str) -> Resource<'a> {
    let owner = if shared { Resource::SHARED } else { &job.program().workflow };
    Resource { owner, name: job.target(), key }
}

fn lease(job: &Job, lease: &Lease, store: &Coordination, now: Millis) -> Result<Answer, Error> {
    let key = text_of(&job.input("key").to_plain());
    let (slot, holder, stamp) = (resource(job, lease.shared, &key), &job.instance, stamp(job, now));
    let ttl = job.length("ttl").unwrap_or(clock::millis(lease.ttl_seconds));
    let (variant, mut result) = match job.kind() {
        "lease.acquire" => {
            let gives_up = job.length("wait").map_or(now, |it| job.queued_at.saturating_add(it));
            let waiting = now < gives_up;
            match store.acquire(slot, holder, lease.slots, ttl, waiting, stamp)? {
                true => ("Held", json!({})),
                false if waiting => {
                    return Ok(Answer::Waiting { wake: Some(gives_up.min(now + LOOK_AGAIN)) });
                }
                false => ("Contended", json!({})),
            }
        }
        "lease.renew" => match store.renew(slot, holder, ttl, stamp)? {
            Some(expiry) => ("Renewed", json!({"expires_at": clock::format(expiry)})),
            None => ("NotHeld", json!({})),
        },
        _ => ("Released", json!({"released": store.release(slot, holder, stamp)?})),
    };
    (result["variant"], result["resource"]) = (json!(variant), json!(slot.name));
    result["key"] = json!(key);
    Ok(Answer::Ready(job.completed(format!("{variant}: {} for {key}", slot.name), &result)))
}

fn consume(
    job: &Job,
    counter: &Counter,
    store: &Coordination,
    now: Millis,
) -> Result<Outcome, Error> {
    let amount = match *job.input("amount") {
        Value::Int(amount) => amount,
        // One past the range of an int saturates, and is over any cap.
        Value::Float(amount) if amount.fract() == 0.0 => amount as i64,
        _ => return Ok(failure("the amount is not a whole number", "invalid_amount")),
    };
    let period = match period(counter, now) {
        Ok(period) => period,
        Err(problem) => return Ok(failure(problem, "unknown_timezone")),
    };
    let key = text_of(&job.input("key").to_plain());
    let budget = resource(job, counter.shared, &key);
    let Consumption { spent, remaining, period } =
        store.consume(budget, &period, counter.cap, amount, stamp(job, now))?;
    let variant = if spent { "Ok" } else { "Over" };
    let result = json!({
        "variant": variant, "counter": budget.name, "key": key, "remaining": remaining,
        "period": period,
    });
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
    let entry = job.input("entry").to_plain();
    let partition = text_of(&entry[&*ledger.partition_by]);
    let (place, retain) =
        (resource(job, ledger.shared, &partition), clock::millis(ledger.retain_seconds));
    let seq = store.append(place, &entry, &job.instance, retain, stamp(job, now))?;
    let result =
        json!({"variant": "Appended", "ledger": place.name, "partition": partition, "seq": seq});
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
