use crate::on_each_store;
use whip_core::time::Millis;
use whip_store::{Lease, Workers};

/// Later than any server's start, which renews every lease.
const T: Millis = 1 << 50;

#[test]
fn a_lease_that_has_run_out_lapses_once_the_store_is_seen_to_take_writes() {
    on_each_store(|store| {
        assert_eq!(store.lease("v", T).unwrap(), Lease::Lapsed);
        store.renew_lease("v", T, 600).unwrap();
        let asked = [599, 600, 650, 750, 799, 800, 0].map(|at| store.lease("v", T + at).unwrap());
        let [held, lapsed, doubt] = [|_| Lease::Held, |_| Lease::Lapsed, Lease::InDoubt];
        assert_eq!(
            asked,
            [held(0), doubt(100), doubt(100), doubt(50), doubt(1), lapsed(0), lapsed(0)]
        );
    });
}

#[test]
fn time_in_which_no_one_wrote_does_not_count_and_a_renewal_ends_the_doubt() {
    on_each_store(|store| {
        store.renew_lease("v", T, 600).unwrap();
        store.renew_lease("other", T + 5000, 600).unwrap();
        assert!([5000, 9000, 9099].iter().all(|at| store.holds_lease("v", T + at).unwrap()));
        store.renew_lease("v", T + 9099, 600).unwrap();
        let asked = [9600, 9700, 9800, 9900].map(|at| store.holds_lease("v", T + at).unwrap());
        assert_eq!(asked, [true, true, true, false]);
    });
}
