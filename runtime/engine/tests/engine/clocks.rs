//! From when a clock source counts, on a clock that the test sets.

use crate::{World, compile};
use whip_core::command::CancelPolicy;
use whip_core::time::Millis;
use whip_engine::adoption::{Search, adopt};
use whip_engine::instance::Instance;

const MINUTE: Millis = 60_000;
const YEAR: Millis = 365 * 24 * 60;

fn ticking(schedule: Option<&str>) -> String {
    let clock = |it| {
        format!(
            "source clock as c {{ {it} missed catch_up limit 3  observe as o  emit day.tick {{ at o.scheduled_at }} }}"
        )
    };
    format!(
        "use std.ingress  @service workflow Main  signal day.tick {{ at string }}  {}  rule keep when day.tick as t => {{ }}",
        schedule.map(clock).unwrap_or_default()
    )
}

/// Its times are in minutes.
impl World {
    fn start_at(&self, at: Millis, schedule: Option<&str>) -> Instance<'_> {
        self.now.set(at * MINUTE);
        self.start(&ticking(schedule))
    }

    fn revise(&self, instance: &mut Instance, at: Millis, schedule: &str) {
        self.now.set(at * MINUTE);
        let source = ticking(Some(schedule));
        instance.revise(compile(&source), &source, Default::default(), CancelPolicy::Keep).unwrap();
    }

    /// The instants that a pass at that time admits.
    fn pass(&self, instance: &mut Instance, at: Millis) -> Vec<Millis> {
        self.now.set(at * MINUTE);
        let before = instance.lifecycle().timeline.admitted.clone();
        self.driver().work(instance).unwrap();
        let keys =
            instance.lifecycle().timeline.admitted.keys().filter(|key| !before.contains_key(*key));
        keys.map(|key| key.rsplit(':').next().unwrap().parse::<Millis>().unwrap() / MINUTE)
            .collect()
    }
}

#[test]
fn a_source_that_is_added_or_changed_counts_from_then() {
    let world = World::new();
    let instance = &mut world.start_at(0, None);
    world.revise(instance, 103, "every 10m");
    assert_eq!(world.pass(instance, 125), [113, 123]);
    world.revise(instance, 126, "every 10m  ");
    assert_eq!(world.pass(instance, 135), [133]);
    world.revise(instance, 170, "every 7m");
    assert_eq!(world.pass(instance, 180), [177]);
}

#[test]
fn a_fork_keeps_the_phase() {
    let world = World::new();
    let source = &mut world.start_at(3, Some("every 10m"));
    assert_eq!(world.pass(source, 17), [13]);
    let fork = &mut source.fork(None).unwrap();
    assert_eq!(world.pass(fork, 28), [23]);
    assert_eq!(world.pass(&mut fork.fork(None).unwrap(), 34), [33]);
}

#[test]
fn a_clock_that_was_ahead_for_a_pass_or_at_the_start_silences_nothing() {
    let world = World::new();
    let instance = &mut world.start_at(3, Some("every 10m"));
    assert_eq!(world.pass(instance, YEAR + 4).len(), 3);
    assert_eq!([world.pass(instance, 14), world.pass(instance, 15)], [vec![13], vec![]]);

    let instance = &mut world.start_at(YEAR + 3, Some("every 10m"));
    assert_eq!([world.pass(instance, 47), world.pass(instance, 64)], [vec![], vec![53, 63]]);
}

#[test]
fn a_fork_of_an_older_release_keeps_the_phase_too() {
    let world = World::new();
    let source = &mut world.start_at(0, None);
    world.revise(source, 3, "every 10m");
    assert_eq!(world.pass(source, 17), [13]);
    let fork = source.fork(None).unwrap().fork(None).unwrap().lifecycle().id.clone();
    let store = &*world.store;
    let ids = store.instances().unwrap();
    let rows: Vec<_> = ids.iter().map(|id| (format!("provenance/{id}"), None)).collect();
    store.update(&rows, None).unwrap();

    let here = "/".as_ref();
    let search = Search { here, project: None, store_folder: None, claimed: None, is_first: true };
    store.update(&adopt(store, &search).unwrap().changes, None).unwrap();
    assert_eq!(world.pass(&mut Instance::open(world.environment(), &fork).unwrap(), 28), [23]);
}

#[test]
fn a_clock_that_is_set_back_gives_no_instant_from_before_the_start() {
    let world = World::new();
    let instance = &mut world.start_at(YEAR + 3, Some("every 10m"));
    assert_eq!(world.pass(instance, YEAR + 14), [YEAR + 13]);
    assert!([47, 64].iter().all(|at| world.pass(instance, *at).is_empty()));
    assert_eq!(world.pass(instance, YEAR + 24), [YEAR + 23]);
}
