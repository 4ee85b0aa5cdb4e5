//! An endpoint behind TLS.

use super::{GRADE, GRADING, Style};
use crate::Ran;
use crate::standin::{Response, StandIn};

/// What `dev` prints and how many requests came, when the server's certificate is for `host`.
fn ask(host: &str, is_trusted: bool) -> (String, usize) {
    let (folder, server) = Style::Openai.serving(GRADING, [Style::Openai.says(GRADE)]);
    let (own, other) =
        (server.secure_as(host), StandIn::scripted(Vec::<Response>::new()).secure_as(host));
    folder.write("roots.pem", if is_trusted { own } else { other });
    folder.write("whip.toml", folder.read("whip.toml").replace("http:", "https:"));
    let mut command = folder.real_command(&["dev", "main.whip"]);
    command.env("SSL_CERT_FILE", folder.path("roots.pem"));
    (Ran::of(&mut command.into()).stdout, server.requests().len())
}

#[test]
fn a_trusted_server_is_asked() {
    let (report, requests) = ask("127.0.0.1", true);
    assert!(report.contains("down") && requests == 1, "{report}");
}

#[test]
fn an_unknown_signer_or_another_name_gets_no_request_and_no_second_try() {
    for (host, is_trusted) in [("127.0.0.1", false), ("elsewhere.invalid", true)] {
        let (report, requests) = ask(host, is_trusted);
        assert!(report.contains("certificate") && !report.contains("tried"), "{report}");
        assert_eq!(requests, 0);
    }
}
