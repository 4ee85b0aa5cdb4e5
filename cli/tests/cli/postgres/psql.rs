//! Addresses and variables, given to psql and to whip. The servers' logs say where each arrived.

use super::cluster::{Cluster, psql};
use super::setting;
use crate::{Folder, Ran};
use assert_cmd::Command;
use std::os::unix::fs::PermissionsExt;

const CONFIGURE: &str = r#"
cp self.crt data/server.crt
cp self.key data/server.key
cat >>data/postgresql.conf <<END
ssl = on
ssl_ca_file = '$PWD/root.crt'
log_connections = on
log_statement = all
log_line_prefix = '%p|%u@%d|%h|%a|'
END
cat >data/pg_hba.conf <<END
local all whip trust
host all,replication whip,plain 127.0.0.1/32 trust
hostnossl all bare 127.0.0.1/32 trust
hostssl all guarded 127.0.0.1/32 scram-sha-256
hostssl all certified 127.0.0.1/32 cert
END
"#;

/// In the first statement of whip's that reads the store.
const MARK: &str = "whip_version";

/// Each server, by its name, and how much of its log has been read.
struct Logs<'a>([(&'a str, &'a Cluster, usize); 2]);

impl Logs<'_> {
    fn arrival(&mut self, ran: &Ran) -> String {
        let mut arrival = None;
        for (server, cluster, seen) in &mut self.0 {
            let log = std::fs::read_to_string(cluster.folder.join("log")).unwrap();
            let lines = log[std::mem::replace(seen, log.len())..].lines();
            let mut lines = lines.rev().filter(|line| line.contains("|LOG:"));
            let Some(line) = lines.find(|line| line.contains(MARK)) else { continue };
            let [process, login, host, name] = Vec::from_iter(line.split('|'))[..4] else {
                panic!("{line}")
            };
            let is_login = |line: &&str| {
                line.starts_with(&format!("{process}|")) && line.contains("authorized")
            };
            let tls = lines.find(is_login).unwrap().split_once("protocol=").map(|it| &it.1[..7]);
            let way = tls.unwrap_or(if host == "[local]" { "socket" } else { "plain" });
            let name = if ["psql", "whip"].contains(&name) { "" } else { name };
            arrival = Some(format!("{server} {login} {way} {name}").trim_end().to_owned());
        }
        arrival.filter(|_| ran.code == 0).unwrap_or_else(|| format!("fails: {}", ran.stderr))
    }
}

fn home(primary: &Cluster, standby: &Cluster) -> Folder {
    let home = Folder::with("");
    let made = |name| std::fs::read_to_string(primary.folder.join(name)).unwrap();
    let lines = format!("# A note\r\n127.0.0.1:{}:other:guarded:open\\:sesame\r\n", primary.port);
    let spare = format!("[spare]\nport={}\nuser=plain\ndbname=other\n", standby.port);
    std::fs::create_dir(home.path("etc")).unwrap();
    for (name, mode, text) in [
        (".pgpass", 0o600, &*lines),
        ("private", 0o600, r"*:*:*:*:open\:sesame"),
        ("public", 0o644, r"*:*:*:*:open\:sesame"),
        (".pg_service.conf", 0o644, &spare),
        ("etc/pg_service.conf", 0o644, "[spare]\ndbname=postgres\n[shared]\ndbname=other\n"),
        ("client.crt", 0o644, &made("client.crt")),
        ("private.key", 0o600, &made("client.key")),
        ("public.key", 0o644, &made("client.key")),
    ] {
        home.write(name, text);
        std::fs::set_permissions(home.path(name), PermissionsExt::from_mode(mode)).unwrap();
    }
    home
}

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn whip_arrives_where_psql_does_or_says_why_not() {
    let primary = Cluster::primary(&[include_str!("certificates.sh"), CONFIGURE].concat());
    primary.ask("CREATE USER plain; CREATE USER bare; CREATE USER certified");
    primary.ask("CREATE USER guarded PASSWORD 'open:sesame'");
    primary.ask("CREATE DATABASE whip");
    primary.ask("CREATE DATABASE other");
    let version: u32 = primary.ask("SHOW server_version_num").parse().unwrap();
    let standby = primary.standby();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let home = home(&primary, &standby);

    let folder = primary.folder.to_str().unwrap();
    let table = include_str!("psql.txt")
        .replace("{both}", "127.0.0.1:{standby},127.0.0.1:{primary}")
        .replace("{full}", "hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={folder}")
        .replace("{primary}", &primary.port.to_string())
        .replace("{standby}", &standby.port.to_string())
        .replace("{silent}", &silent.local_addr().unwrap().port().to_string())
        .replace("{home}", home.0.path().to_str().unwrap())
        .replace("{encoded folder}", &folder.replace('/', "%2F"))
        .replace("{folder}", folder);
    let mut logs = Logs([("primary", &primary, 0), ("standby", &standby, 0)]);
    let mut wrong = vec![];
    for mut row in table.lines().filter(|row| !row.is_empty() && !row.starts_with('#')) {
        if let Some(name) = row.strip_prefix("serving ") {
            primary.run(&format!("cp {name}.crt data/server.crt; cp {name}.key data/server.key"));
            primary.control("restart");
            continue;
        }
        if let Some((since, rest)) = row.strip_prefix("since ").and_then(|it| it.split_once(' ')) {
            if version / 10_000 < since.parse().unwrap() {
                continue;
            }
            row = rest;
        }
        let cells = Vec::from_iter(row.split('|').map(str::trim));
        let (address, variables, expected, refusal) = (cells[0], cells[1], cells[2], cells.get(3));
        let mut run = |command: &mut Command| {
            command.env("HOME", home.0.path()).env("PGPORT", primary.port.to_string());
            command.envs([("PGHOST", "127.0.0.1"), ("PGUSER", "whip")]);
            command.envs(variables.split_whitespace().map(|it| it.split_once('=').unwrap()));
            logs.arrival(&Ran::of(command))
        };
        let theirs = run(&mut psql(address, &format!("SELECT '{MARK}'")));
        if theirs != expected && !(expected == "fails" && theirs.starts_with("fails")) {
            wrong.push(format!("{row}\n  psql: {theirs}"));
        }
        let ours = run(home.command().args(["instances", "--store", address]));
        let is_refused = |cause: &&str| ours.starts_with("fails") && ours.contains(cause);
        if !refusal.map_or(ours == expected, is_refused) || ours.contains("sesame") {
            wrong.push(format!("{row}\n  whip: {ours}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Prints each parameter of the libpq that a psql uses, with its variable.
const LIST: &str = r#"
import ctypes, re, subprocess, sys
class Option(ctypes.Structure):
    _fields_ = [(name, ctypes.c_char_p) for name in "abcdef"] + [("size", ctypes.c_int)]
library = re.search(r"libpq\S* => (\S+)", subprocess.check_output(["ldd", sys.argv[1]], text=True))
defaults = ctypes.CDLL(library[1]).PQconndefaults
defaults.restype = ctypes.POINTER(Option)
for option in defaults():
    if not option.a:
        break
    print(option.a.decode(), (option.b or b"").decode())
"#;

#[test]
#[ignore = "needs scripts/check-postgres.sh"]
fn no_parameter_or_variable_of_libpq_is_unknown_or_ignored() {
    // Any value of these lets a trusted user in, so the table tries them.
    let free = [
        "application_name",
        "fallback_application_name",
        "password",
        "passfile",
        "sslcert",
        "sslkey",
        "sslrootcert",
    ];
    let psql = format!("{}/psql", setting("PROGRAMS"));
    let listed = Ran::of(Command::new("python3").args(["-c", LIST, &psql]));
    assert!(listed.stdout.contains("dbname PGDATABASE"), "{}", listed.stderr);

    let folder = Folder::with("");
    let (port, nonsense) = (setting("DIRECT"), folder.path("nonsense").display().to_string());
    let usual = [("PGHOST", "127.0.0.1"), ("PGPORT", &port), ("PGUSER", "whip")];
    for (name, variable) in listed.stdout.lines().map(|line| line.split_once(' ').unwrap()) {
        let in_url = (format!("postgres://?{name}={nonsense}"), None);
        let in_variable =
            (!variable.is_empty()).then(|| ("postgres://".into(), Some((variable, &nonsense))));
        for (address, variable) in in_variable.into_iter().chain([in_url]) {
            let ran = Ran::of(folder.command().envs(usual).envs(variable).args([
                "instances",
                "--store",
                &address,
            ]));
            assert_eq!(ran.code == 0, free.contains(&name), "{name} {variable:?}: {}", ran.stderr);
            assert!(!ran.stderr.contains("is unknown"), "{}", ran.stderr);
        }
    }
}
