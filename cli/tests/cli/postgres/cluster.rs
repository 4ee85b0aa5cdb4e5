//! Servers of a test's own, on loopback and on a socket in their folder.

use super::setting;
use crate::Ran;
use assert_cmd::Command;
use std::path::{Path, PathBuf};

pub struct Cluster {
    /// Within the script's scratch folder, which it clears.
    pub folder: PathBuf,
    pub port: u16,
}

/// With no settings but those that the test gives it.
pub fn psql(address: &str, statement: &str) -> Command {
    let mut command = Command::new(Path::new(&setting("PROGRAMS")).join("psql"));
    command.env_clear().env("HOME", setting("DATA"));
    command.args(["--no-psqlrc", "--no-password", "-qtA", address, "-c", statement]);
    command
}

#[track_caller]
pub fn ask(address: &str, statement: &str) -> String {
    let ran = Ran::of(&mut psql(address, statement));
    assert_eq!(ran.code, 0, "{statement}: {}", ran.stderr);
    ran.stdout.trim_end().into()
}

fn as_server(folder: &Path, script: &str) {
    let mut command = Command::new("env");
    command.args(setting("AS_SERVER").split_whitespace()).args(["bash", "-euc", script]);
    let ran = Ran::of(command.current_dir(folder).env("PROGRAMS", setting("PROGRAMS")));
    assert_eq!(ran.code, 0, "{script}: {}", ran.stderr);
}

impl Cluster {
    /// `prepare` is a script that runs before the first start, beside the folder `data`.
    pub fn primary(prepare: &str) -> Self {
        let make = r#""$PROGRAMS/initdb" --no-sync -A trust -U whip -E UTF8 --no-locale data"#;
        Self::started(&format!("{make}\n{prepare}"))
    }

    pub fn standby(&self) -> Self {
        let copy = r#""$PROGRAMS/pg_basebackup" --no-sync --checkpoint fast -R -D data"#;
        Self::started(&format!("{copy} -d '{}'", self.address()))
    }

    fn started(make: &str) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let folder = Path::new(&setting("DATA")).with_file_name(port.to_string());
        as_server(folder.parent().unwrap(), &format!("mkdir {port}"));
        let cluster = Self { folder, port };
        cluster.run(&format!(
            "{make}
            echo \"listen_addresses = '127.0.0.1'
                port = {port}
                unix_socket_directories = '$PWD'
                fsync = off\" >>data/postgresql.conf"
        ));
        drop(listener);
        cluster.control("start");
        cluster
    }

    /// Runs a script in its folder, as its user.
    pub fn run(&self, script: &str) {
        as_server(&self.folder, script);
    }

    pub fn control(&self, arguments: &str) {
        self.run(&format!(r#""$PROGRAMS/pg_ctl" --silent --wait -D data -l log {arguments}"#));
    }

    pub fn address(&self) -> String {
        format!("postgres://whip@127.0.0.1:{}/postgres?sslmode=disable", self.port)
    }

    #[track_caller]
    pub fn ask(&self, statement: &str) -> String {
        ask(&self.address(), statement)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.control("stop -m immediate || true");
    }
}
