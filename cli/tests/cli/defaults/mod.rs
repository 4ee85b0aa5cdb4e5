//! With default settings: no wrong result, no lost data and no leak.

mod answers;
mod channels;
mod commands;
mod folders;
mod forking;
mod operators;
mod own_files;
mod printing;
mod sources;

use crate::{Folder, Ran};

const ALLOW: &str = "WHIPPLESCRIPT_EXEC_ALLOW";

impl Folder {
    /// With these variables, and a PATH.
    fn whip_with(&self, variables: &[(&str, &str)], arguments: &[&str]) -> Ran {
        let mut command = self.command();
        Ran::of(
            command.env("PATH", "/usr/bin:/bin").envs(variables.iter().copied()).args(arguments),
        )
    }

    pub fn append(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        self.write(name, std::fs::read_to_string(self.path(name)).unwrap_or_default() + text);
    }

    /// Runs SQL on the default store.
    fn tamper(&self, statement: &str) {
        let store = rusqlite::Connection::open(self.path(".whipplescript/store.sqlite")).unwrap();
        store.execute_batch(statement).unwrap();
    }
}
