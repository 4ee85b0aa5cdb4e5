//! Batches give back exactly their events, keep their bytes, and refuse damage.

use std::collections::HashSet;
use whip_core::Text;
use whip_core::dice::Dice;
use whip_core::event::{Block, Commit, Event, Origin};
use whip_core::limits::{NESTING, STACK_BYTES};
use whip_core::plain::{Cell, Heading};
use whip_core::state::{Fact, Outcome, Requested, Settled};
use whip_core::time::{Duration, Time};
use whip_core::value::Value;
use whip_store::batch::{Encoder, decode, encode, pack, split, unpack};

const GOLDEN: &[u8] = include_bytes!("golden/batch-1.bin");

fn golden_events() -> Vec<Event> {
    let lines = include_str!("golden/batch-1.jsonl").lines();
    lines.map(|line| whip_core::json::read(line).unwrap()).collect()
}

/// `==` takes -0.0 for 0.0.
#[track_caller]
fn assert_same(read: &[Event], written: &[Event]) {
    assert_eq!(format!("{read:?}"), format!("{written:?}"));
}

fn ordinal(dice: &mut Dice) -> u64 {
    let (near, any) = (dice.below(8) as u64, dice.roll() >> dice.below(64));
    dice.pick(&[near, near, any, u64::MAX - near, i64::MAX as u64 + near])
}

fn text(dice: &mut Dice) -> Text {
    let hash = format!("eff_{:016x}{:016x}", dice.roll() >> dice.below(64), dice.roll());
    let (upper, signed) = (hash.replace('a', "A"), format!("eff_+{}", &hash[5..]));
    let long = format!("{}{}", "é".repeat(dice.within(120..135)), dice.below(3));
    let odd = ["", "a", "b", "é", "è", "$time", "$duration", "$$", "\0\"\\😀", &hash[..35]];
    let text = if dice.chance(70) { &odd[..] } else { &[&*hash, &upper, &signed, &long] };
    dice.pick(text).into()
}

fn several<T>(dice: &mut Dice, mut one: impl FnMut(&mut Dice) -> T) -> Vec<T> {
    (0..dice.below(4)).map(|_| one(dice)).collect()
}

fn maybe<T>(dice: &mut Dice, one: impl FnOnce(&mut Dice) -> T) -> Option<T> {
    dice.chance(50).then(|| one(dice))
}

fn value(dice: &mut Dice) -> Value {
    match dice.below(10) {
        0 => Value::Null,
        1 => Value::Bool(dice.chance(50)),
        2 => Value::Int(ordinal(dice) as i64),
        3 => Value::Float(dice.pick(&[0.0, -0.0, 2.0, f64::MAX, 5e-324])),
        4 => Value::Float(f64::from_bits(dice.roll() & !(1 << 52))),
        5 => Value::String(text(dice)),
        6 => {
            let times = ["2030-01-01T09:00:00.50+02:00", "2030-06-01T12:30:60z"];
            Time::parse_stored(dice.pick(&times)).unwrap().into()
        }
        7 => Duration::parse(dice.pick(&["P1DT2H", "-PT0.5S", "PT60M"])).unwrap().into(),
        8 => Value::Array(several(dice, value).into()),
        _ => object(dice),
    }
}

fn object(dice: &mut Dice) -> Value {
    Value::object(several(dice, |dice| (text(dice), value(dice))))
}

fn plain_commit(dice: &mut Dice) -> Commit {
    let (firing, rule, id) = (ordinal(dice), text(dice), ordinal(dice) as u32);
    let fact = |dice: &mut Dice| Fact { id: ordinal(dice), name: text(dice), value: object(dice) };
    Commit {
        block: Block { firing, rule, facts: several(dice, ordinal), id },
        recorded: several(dice, fact),
        consumed: several(dice, ordinal),
        requested: vec![],
        armed: vec![],
        terminal: None,
    }
}

fn request(dice: &mut Dice) -> Requested {
    Requested {
        id: ordinal(dice),
        site: ordinal(dice) as u32,
        key: text(dice),
        kind: text(dice),
        target: maybe(dice, text),
        input: value(dice),
        due: maybe(dice, |dice| ordinal(dice) as i64),
        deadline: maybe(dice, |dice| ordinal(dice) as i64),
    }
}

fn event(dice: &mut Dice, every_kind: &[Event]) -> Event {
    let (effect, attempt) = (ordinal(dice), ordinal(dice) as u32);
    let fact = Fact { id: ordinal(dice), name: text(dice), value: value(dice) };
    let statuses = [Settled::Completed, Settled::Failed, Settled::TimedOut, Settled::Cancelled];
    match dice.below(8) {
        0 => Event::Committed(plain_commit(dice)),
        1 => Event::Committed(Commit {
            requested: several(dice, request),
            armed: several(dice, |dice| ordinal(dice) as u32),
            ..plain_commit(dice)
        }),
        2 => Event::Derived { fact, origin: Origin::Admitted(text(dice)) },
        3 => Event::Derived { fact, origin: Origin::Outcome(effect) },
        4 => Event::RunStarted { effect, attempt, provider: text(dice), worker: text(dice) },
        5 => {
            let (status, summary) = (dice.pick(&statuses), text(dice));
            let outcome = Outcome { status, summary, value: fact.value };
            Event::Settled { effect, attempt: maybe(dice, |_| attempt), outcome }
        }
        6 => Event::Noticed { effect, name: fact.name, value: fact.value },
        _ => dice.pick(every_kind),
    }
}

#[test]
fn a_batch_gives_back_exactly_its_events() {
    let every_kind = golden_events();
    for mut dice in (0..1000).map(Dice::new) {
        let events: Vec<_> = (0..dice.below(30)).map(|_| event(&mut dice, &every_kind)).collect();
        assert_same(&decode(&encode(&events)).unwrap(), &events);
    }
}

#[test]
fn a_long_log_is_split_into_batches_that_each_read_alone() {
    let (every_kind, mut dice) = (golden_events(), Dice::new(1));
    let events: Vec<_> = (0..4000).map(|_| event(&mut dice, &every_kind)).collect();
    let (mut read, batches) = (vec![], split(&events).collect::<Vec<_>>());
    assert!(batches.len() > 2);
    for batch in batches {
        let own = decode(&batch.bytes).unwrap();
        assert_eq!(own.len() as u64, batch.events);
        read.extend(own);
    }
    assert_same(&read, &events);
}

#[test]
fn a_described_commit_is_written_as_its_event_is() {
    fn cell(value: &Value) -> Cell<'_> {
        match value {
            Value::Int(int) => Cell::Int(*int),
            Value::Float(float) => Cell::Float(*float),
            Value::String(text) => Cell::Text(text),
            other => Cell::Value(other.clone()),
        }
    }
    for mut dice in (0..200).map(Dice::new) {
        let (mut encoder, mut events) = (Encoder::default(), vec![]);
        for _ in 0..10 {
            let commit = plain_commit(&mut dice);
            let Commit { block: Block { firing, rule, facts, id }, consumed, .. } = &commit;
            encoder.plain_commit(&|writer| {
                writer.begin(Heading { firing: *firing, rule, block: *id, facts, consumed });
                for Fact { id, name, value } in &commit.recorded {
                    let Value::Object(object) = value else { unreachable!() };
                    let fields = object.fields().iter().map(|(name, value)| (name, cell(value)));
                    writer.record(*id, name, &fields.collect::<Vec<_>>());
                }
            });
            events.push(Event::Committed(commit));
        }
        let batch = encoder.finish();
        assert_eq!((batch.events, batch.bytes), (10, encode(&events)));
    }
}

#[test]
fn the_first_versions_bytes_are_still_read_and_written() {
    let events = golden_events();
    assert_eq!(events.iter().map(std::mem::discriminant).collect::<HashSet<_>>().len(), 25);
    assert_same(&decode(GOLDEN).unwrap(), &events);
    // Another release of the compressor may choose other bytes for the same content.
    assert_eq!(unpack(&encode(&events)), unpack(GOLDEN));
}

#[test]
fn the_example_in_the_manual_is_right() {
    let commit = r#"{"committed": {"block": {"firing": 1, "rule": "add", "facts": [1], "id": 0},
        "recorded": [{"id": 2, "name": "N", "value": {"n": 5}}], "consumed": [1]}}"#;
    let content = b"\x01\x01\x03add\x02\0\x01\x02\x01\x01\x02\x01N\x04\x09\0\x01\x01n\x03\x0a\0";
    let batch = encode(&[whip_core::json::read(commit).unwrap()]);
    assert_eq!(batch[..batch.len() - 4], [b"\x01\0", &content[..]].concat());
}

#[test]
fn values_nest_to_the_limit_and_a_bottomless_one_is_refused() {
    let deep = (0..NESTING).fold(Value::Int(1), |inner, level| match level % 2 {
        0 => Value::Array([inner].into()),
        _ => Value::object([("$k", inner)]),
    });
    let fact = Fact { id: 1, name: "N".into(), value: deep.clone() };
    let events =
        [Event::Started { input: deep }, Event::Derived { fact, origin: Origin::Outcome(1) }];
    assert_same(&decode(&encode(&events)).unwrap(), &events);
    let bottomless = pack(&[&b"\x04\x01\x01N\x02"[..], &b"\x08\x01".repeat(1_000_000)].concat());
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES / 32);
    assert!(thread.spawn(move || decode(&bottomless).is_err()).unwrap().join().unwrap());
}

#[test]
fn the_checksum_catches_a_flipped_bit_and_a_lost_end() {
    let refusal = Err("is damaged: its checksum does not match".into());
    for at in 0..GOLDEN.len() {
        let mut damaged = GOLDEN.to_vec();
        damaged[at] ^= 1 << (at % 8);
        assert_eq!(decode(&damaged), refusal);
        assert!(decode(&GOLDEN[..at]).is_err());
    }
}

fn with_checksum(bytes: &[u8]) -> Vec<u8> {
    [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat()
}

#[test]
fn a_later_version_is_refused_by_name() {
    let refusal = "has version 2, and this release reads version 1";
    assert_eq!(decode(&with_checksum(&[2, 0])), Err(refusal.into()));
}

#[test]
fn a_false_size_or_count_is_refused_without_being_allocated() {
    let frame = b"\x01\x01\x28\xb5\x2f\xfd\xe0\0\0\0\0\0\x01\0\0\x01\0\0";
    assert_eq!(decode(&with_checksum(frame)), Err("is damaged: it cannot be decompressed".into()));
    for start in
        [&b"\0"[..], b"\x01\x01\x01r\0\0", b"\x04\x01\x01N\0\x08", b"\x04\x01\x01N\0\x09\0"]
    {
        assert!(decode(&pack(&[start, &[0xff; 8], &[0x7f]].concat())).is_err());
    }
}

#[test]
fn damage_under_a_right_checksum_gives_an_error_or_sound_events() {
    let (every_kind, mut refused) = (golden_events(), 0);
    for mut dice in (0..10_000).map(Dice::new) {
        let events = [(); 3].map(|()| event(&mut dice, &every_kind));
        let (batch, is_inside) = (encode(&events), dice.chance(80));
        let mut bytes = if is_inside { unpack(&batch).unwrap() } else { batch };
        for _ in 0..dice.within(1..4) {
            let (at, any) = (dice.below(bytes.len()), dice.roll() as u8);
            bytes[at] = dice.pick(&[any, any % 10, 0xff]);
        }
        let batch = if is_inside { pack(&bytes) } else { with_checksum(&bytes[..bytes.len() - 4]) };
        match decode(&batch) {
            Ok(read) => assert_same(&decode(&encode(&read)).unwrap(), &read),
            Err(_) => refused += 1,
        }
    }
    assert!((1000..9900).contains(&refused), "{refused}");
}
