//! `whip fuzz --simulate`.

use crate::Folder;

#[test]
fn a_seed_gives_the_same_report_in_another_process() {
    let folder = Folder::with("");
    let report = |seed| folder.json(&["fuzz", "--simulate", "--seed", seed, "--cases", "10"]);
    let first = report("500");
    assert_eq!((&first["cases"], &first["violations"]), (&10.into(), &0.into()));
    assert_eq!(first, report("500"));
    assert_ne!(first["counts"], report("600")["counts"]);
    assert_eq!(folder.files(), ["main.whip"]);
}
