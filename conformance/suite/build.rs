//! Embeds the suite afresh when a case is added, changed or removed.

fn main() {
    println!("cargo::rerun-if-changed=.");
}
