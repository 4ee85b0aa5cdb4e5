//! How many candidates the matcher tries, where the wrong mechanism would try far more.

use crate::oracle::agree;
use crate::{Dice, program, start};
use whip_core::command::Command;
use whip_core::kernel::{Kernel, WithoutPlainCommits};
use whip_core::profile::Profile;
use whip_optimized::Optimized;

/// A program in which `Next` counts from 0 to `N`, after these items.
fn counting(items: &str, body: &str) -> String {
    format!(
        "class Next {{ i int }}  class Hit {{ i int }}
        rule begin when started => {{ record Next {{ i 0 }} }}
        {items}
        rule count when Next as c where c.i < N => {{ done c -> record Next {{ i c.i + 1 }}  {body} }}"
    )
}

/// The firings and candidates of the rule `hunted` at this size. At a small size it is held to the oracle.
fn effort(items: &str, size: u64) -> (u64, u64) {
    let sized = |size: u64| items.replace("< N", &format!("< {size}"));
    let commands = [start(), Command::Step { now: 0, limit: u64::MAX }];
    agree(&sized(40), &commands, 0, &mut Dice::new(0));
    let (mut kernel, profile) = (Optimized::new(program(&sized(size))), Profile::default());
    kernel.profile_into(&profile);
    for command in &commands {
        kernel.execute(command, &mut WithoutPlainCommits::default()).unwrap();
    }
    let cost = &profile.lock().unwrap()[&("Test".into(), "hunted".into())];
    (cost.firings, cost.tried)
}

#[test]
fn a_rule_with_one_lonely_row_sleeps_until_its_partner_comes() {
    let items = "class Limit { i int }
        rule set when started => { record Limit { i 30 } }
        rule hunted when Next as c when Limit as l where l.i == c.i => { record Hit { i c.i } }";
    let (firings, tried) = effort(&counting(items, ""), 2_000);
    assert!(firings == 1 && tried < 100, "{firings} firings tried {tried}");
}

#[test]
fn a_new_row_of_the_last_pattern_is_joined_from_its_own_side() {
    let items = "class A { k int }  class B { a int  k int }  class C { b int }
        rule hunted when A as a when B as b where b.a == a.k when C as c where c.b == b.k
            => { record Hit { i a.k } }
        rule late when A as a => { record C { b 0 - a.k } }";
    let body = "record A { k c.i }  record B { a c.i  k 0 - c.i }";
    let (firings, tried) = effort(&counting(items, body), 2_000);
    assert!(firings == 2_000 && tried < 8 * firings, "{firings} firings tried {tried}");
}

/// Each new total has a tuple with every item that is left, and only the first of them fires.
#[test]
fn a_rule_whose_batches_die_goes_back_to_seeks() {
    let items = "class Item { k int }  class Total { n int }
        rule hunted when Total as t when Item as x => { done x  done t -> record Total { n t.n + 1 } }";
    let items = counting(items, "record Item { k c.i }")
        + " rule open when started => { record Total { n 0 } }";
    let (firings, tried) = effort(&items, 2_000);
    assert!(firings == 2_000 && tried < 12 * firings, "{firings} firings tried {tried}");
}

#[test]
fn a_range_join_counts_its_candidates_and_tries_few() {
    let items = "class A { k int }
        rule hunted when Next as c when A as a where a.k < 0 - c.i + 2 => { record Hit { i a.k } }";
    let (firings, tried) = effort(&counting(items, "record A { k 0 - c.i }"), 2_000);
    assert!(firings == 2_000 && (firings..40 * firings).contains(&tried), "{firings}, {tried}");
}
