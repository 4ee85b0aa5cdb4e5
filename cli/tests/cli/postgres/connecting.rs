//! Addresses, TLS and schemas.

use super::setting;
use crate::{Folder, QUESTION, RESEARCH};
use whip_postgres::testing;

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn tls_is_as_strict_as_the_address_asks_and_no_password_is_shown() {
    let (folder, port, data) = (Folder::with(RESEARCH), setting("DIRECT"), setting("DATA"));
    let dev = |login: &str, tls: &str| {
        let store = format!("postgres://guarded:{login}:{port}/whip?schema=guarded&{tls}");
        let ran = folder.whip(&["dev", "main.whip", "--input", QUESTION, "--store", &store]);
        assert!(!(ran.stdout.clone() + &ran.stderr).contains("sesame"), "{}", ran.stderr);
        ran
    };
    let (named, numbered) = ("open%2Fsesame@localhost", "open%2Fsesame@127.0.0.1");
    let trusting = |mode, root| format!("sslmode={mode}&sslrootcert={data}/{root}.crt");
    for (login, tls) in [
        (numbered, String::new()),
        (numbered, "sslmode=require".into()),
        (numbered, trusting("verify-ca", "server")),
        (named, trusting("verify-full", "server")),
    ] {
        let ran = dev(login, &tls);
        assert!(ran.code == 0 && ran.stdout.contains("completed"), "{tls}: {}", ran.stderr);
    }
    dev(numbered, &trusting("verify-full", "server")).assert_fails(1, "certificate");
    dev(named, &trusting("verify-ca", "other")).assert_fails(1, "certificate");
    dev(numbered, "sslmode=disable").assert_fails(1, "pg_hba.conf");
    dev("shut-sesame@127.0.0.1", "").assert_fails(1, "password authentication failed");
}

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn a_follower_does_not_wait_for_a_refused_login_or_certificate() {
    let (folder, port, data) = (Folder::with(RESEARCH), setting("DIRECT"), setting("DATA"));
    for (tls, cause) in [
        (String::new(), "password authentication failed"),
        (format!("sslmode=verify-ca&sslrootcert={data}/other.crt"), "certificate"),
    ] {
        let store = format!("postgres://guarded:wrong@127.0.0.1:{port}/whip?schema=guarded&{tls}");
        let ran = folder.whip(&["worker", "--follow", "--store", &store]);
        ran.assert_fails(1, cause);
        assert!(!ran.stderr.contains("waiting"), "{}", ran.stderr);
    }
}

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn a_later_version_or_a_foreign_schema_is_refused_and_left_alone() {
    let folder = Folder::with(RESEARCH);
    let id = folder.instance(&["dev", "main.whip", "--input", QUESTION]);
    assert_eq!(folder.files(), ["main.whip"]);
    let address = folder.1.as_ref().unwrap();
    for (change, cause) in [
        ("UPDATE whip_version SET version = version + 900", "has store version 90"),
        ("ALTER TABLE whip_version RENAME TO other", "not a whip store"),
    ] {
        testing::execute(address, change).unwrap();
        folder.whip(&["start", "main.whip", "--input", QUESTION]).assert_fails(1, cause);
    }
    let undo =
        "ALTER TABLE other RENAME TO whip_version; UPDATE whip_version SET version = version - 900";
    testing::execute(address, undo).unwrap();
    folder.assert_lawful(&id);
}

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn text_that_postgres_cannot_hold_comes_back_whole() {
    let folder = Folder::with(RESEARCH);
    let input = r#"{"request": {"question": "nul \u0000 one \u0001 '; DROP TABLE events; --"}}"#;
    let id = folder.instance(&["dev", "main.whip", "--input", input]);
    assert_eq!(
        folder.facts(&id, "Request")[0]["question"],
        "nul \0 one \u{1} '; DROP TABLE events; --"
    );
    let title = "?1 $1 \u{1} ' \\";
    folder.json(&["issue", "new", "--tracker", "backlog", "--title", title]);
    assert_eq!(folder.json(&["issue", "show", "WS-1"])["title"], title);
}

#[test]
fn a_bad_address_makes_no_file_and_shows_no_password() {
    let folder = Folder::with(RESEARCH);
    let store = "postgres://me:sec/ret@127.0.0.1/app";
    let ran = folder.whip(&["start", "main.whip", "--input", QUESTION, "--store", store]);
    ran.assert_fails(1, "%2F");
    assert!(!ran.stderr.contains("ret@") && folder.files() == ["main.whip"], "{}", ran.stderr);
}
