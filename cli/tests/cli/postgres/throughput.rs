//! A benchmark, which only `scripts/check-postgres.sh throughput` runs.

use super::fleet::Fleet;
use crate::workers::wait_until;
use std::time::{Duration, Instant};

#[test]
#[ignore = "a benchmark: scripts/check-postgres.sh --release throughput"]
fn instances_a_second() {
    let mut first = None;
    for count in [1, 2, 4] {
        let fleet = Fleet::started();
        let began = Instant::now();
        let workers: Vec<_> = (0..count).map(|_| fleet.worker("1h")).collect();
        while fleet.folder.ran().len() < fleet.ids.len() {
            std::thread::sleep(Duration::from_millis(20));
        }
        let rate = fleet.ids.len() as f64 / began.elapsed().as_secs_f64();
        wait_until(|| fleet.is_finished());
        drop(workers);
        assert_eq!(fleet.lines().len(), fleet.ids.len());
        println!(
            "{count} workers: {rate:.0} instances a second, {:.2} times one",
            rate / *first.get_or_insert(rate)
        );
    }
}
