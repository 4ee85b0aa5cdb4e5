//! What is particular to PostgreSQL. `scripts/check-postgres.sh` runs these, and other tests again.

mod cluster;
mod connecting;
mod failover;
mod fleet;
mod pooler;
mod psql;
mod throughput;
mod trial;

/// One of the variables that the script sets, without its prefix.
fn setting(name: &str) -> String {
    std::env::var(format!("WHIP_TEST_POSTGRES_{name}")).expect("run scripts/check-postgres.sh")
}
