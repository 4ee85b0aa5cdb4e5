//! `whip gov keygen`, `sign` and `verify`.

use crate::{Folder, Ran};
use std::os::unix::fs::PermissionsExt;

const POLICY: &str = "grant file_store payroll -> file:/hr readable by Hr\n";

/// A folder with a key pair, and `signed.json`.
fn signed() -> Folder {
    let folder = Folder::with("");
    folder.write("office.policy", POLICY);
    folder.json(&["gov", "keygen"]);
    folder.write("signed.json", folder.whip(&["gov", "sign", "office.policy"]).stdout);
    folder
}

#[test]
fn a_private_key_is_its_owners_alone_and_is_never_replaced_or_printed() {
    let folder = Folder::with("");
    let made = folder.whip(&["gov", "keygen", "a.key"]);
    assert_eq!(made.stdout, folder.read("a.key.pub"));
    assert_eq!(folder.path("a.key").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let secret = folder.read("a.key");
    folder.whip(&["gov", "keygen", "a.key"]).assert_fails(1, "never replaced");
    assert_eq!(folder.read("a.key"), secret);
    folder.write("b.key.pub", "kept");
    folder.whip(&["gov", "keygen", "b.key"]).assert_fails(1, "never replaced");
    assert_eq!(folder.files(), [".gitignore", "a.key", "a.key.pub", "b.key.pub", "main.whip"]);

    let digits = secret.trim().split_once(':').unwrap().1;
    let mistakes: [&[&str]; 4] = [
        &["gov", "sign", "a.key", "--key", "a.key"],
        &["gov", "sign", "main.whip", "--key", secret.trim()],
        &["gov", "verify", "main.whip", "--public-key", "a.key"],
        &["gov", "verify", "main.whip", "--public-key", secret.trim()],
    ];
    for ran in mistakes.map(|arguments| folder.whip(arguments)) {
        assert!(ran.code != 0 && ran.stderr.contains("holds a private key"), "{}", ran.stderr);
        assert!(!(ran.stdout + &ran.stderr).contains(digits));
    }
    assert!(!made.stderr.contains(digits));
}

#[test]
fn an_envelope_verifies_against_its_signers_key_alone() {
    let folder = signed();
    let verify = |file, key: &str| folder.whip(&["gov", "verify", file, "--public-key", key]);
    let public = folder.read("whip-governance.key.pub");
    folder.write("saved.pub", format!("\u{feff}{}", public.replace('\n', "\r\n")));
    assert_eq!(verify("signed.json", &public).code, 0);
    let mut command = folder.command();
    command.env("WHIPPLESCRIPT_IFC_PUBLIC_KEY", "saved.pub");
    let ran = Ran::of(command.args(["gov", "verify", "signed.json", "--json"]));
    assert_eq!(ran.json()["signer"], public.trim());

    folder.json(&["gov", "keygen", "other.key"]);
    verify("signed.json", "other.key.pub").assert_fails(1, "the configured key is");
    folder.write("changed.json", folder.read("signed.json").replace("Hr", "public"));
    verify("changed.json", &public).assert_fails(1, "has been changed");
    verify("office.policy", &public).assert_fails(1, "has no signature");
    folder.whip(&["gov", "verify", "signed.json"]).assert_fails(1, "no key to check it with");

    let again = folder.whip(&["gov", "sign", "signed.json", "--key", "other.key"]);
    folder.write("rotated.json", again.stdout);
    assert_eq!(verify("rotated.json", "other.key.pub").code, 0);
}

#[test]
fn a_faulty_or_empty_policy_is_not_signed() {
    let folder = signed();
    for (policy, cause) in [("\ngrant store a -> b readable by\n", "line 2"), ("", "no statement")]
    {
        folder.write("office.policy", policy);
        let ran = folder.whip(&["gov", "sign", "office.policy"]);
        ran.assert_fails(1, cause);
        assert_eq!(ran.stdout, "");
    }
}
