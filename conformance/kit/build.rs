//! Embeds the tiers afresh when a case is added, changed or removed.

fn main() {
    for folder in ["traces", "corpus", "faults"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
