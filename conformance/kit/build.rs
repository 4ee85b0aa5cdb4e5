//! Embeds the suite afresh when a case is added, changed or removed.

fn main() {
    for folder in ["suite", "traces", "corpus"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
