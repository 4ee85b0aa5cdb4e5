//! With default settings: no wrong result, no lost data and no leak.

mod answers;
mod channels;
mod commands;
mod folders;
mod forking;
mod inputs;
mod operators;
mod own_files;
mod printing;
mod sources;
mod upgrading;

use crate::ALLOW;
use crate::{Folder, Ran};

impl Folder {
    /// With `--json` in a folder below this one, on the store `s.db` of this one.
    fn within(&self, folder: &str, arguments: &[&str]) -> Ran {
        std::fs::create_dir_all(self.path(folder)).unwrap();
        let mut command = self.command();
        command.current_dir(self.path(folder)).env("PATH", "/usr/bin:/bin").args(arguments);
        Ran::of(command.args(["--json", "--store"]).arg(self.path("s.db")))
    }

    pub fn append(&self, name: &str, text: &str) {
        self.write(name, std::fs::read_to_string(self.path(name)).unwrap_or_default() + text);
    }
}
