//! Time zones, which are the same whatever list the machine has.

use crate::Folder;

/// A zone file of the oldest version, for a zone that is always at UTC.
fn zone_file() -> Vec<u8> {
    let counts = [0u32, 0, 0, 0, 1, 4].map(u32::to_be_bytes);
    [&b"TZif"[..], &[0; 16], &counts.concat(), &[0; 6], b"UTC\0"].concat()
}

#[test]
fn the_machines_own_list_neither_adds_a_zone_nor_takes_one_away() {
    let dev = |zone: &str| {
        let folder = Folder::with(format!(
            r#"use std.coord
            workflow Main() -> string
            class Who {{ name string }}
            counter turns {{ key Who  cap 5  reset hourly  timezone "{zone}" }}
            rule spend when started => {{
              consume turns for "me" amount 1 as spent
              after spent ok {{ complete result "spent" }}
              after spent over {{ complete result "over" }}
            }}"#
        ));
        folder.write("zones/Asia/Atlantis", zone_file());
        folder
            .whip_with(&[("TZDIR", folder.path("zones").to_str().unwrap())], &["dev", "main.whip"])
    };
    let known = dev("Asia/Calcutta");
    known.assert_prints(0, "completed");
    dev("Asia/Atlantis").assert_fails(1, "is not a time zone");
}
