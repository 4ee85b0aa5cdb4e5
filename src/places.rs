//! Where the store and the workspace are: in SQLite files, or on PostgreSQL servers.

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use whip_postgres::{Server, Variables, hide_passwords, is_address};
use whip_runtime::workspace::{Part, Workspace};

const STORES: [&str; 3] =
    ["WHIPPLESCRIPT_STORE", "WHIPPLESCRIPT_ITEMS_STORE", "WHIPPLESCRIPT_COORDINATION_STORE"];

pub struct Places {
    /// The store's file. With a server there is none, and it only names the files of local channels.
    pub store_path: PathBuf,
    pub server: Option<Rc<Server>>,
    pub workspace: Workspace,
}

impl Places {
    /// Takes the servers' passwords out of `variables`, which commands will see.
    pub fn find(store: &str, variables: &mut Variables) -> Self {
        let given = variables.clone();
        let server_at = |place: &str| is_address(place).then(|| Server::new(place, &given));
        let server = server_at(store);
        let mut has_server = server.is_some();
        let mut source = |part: Part, variable, usual: &str| {
            let set: Option<OsString> = std::env::var_os(variable).filter(|it| !it.is_empty());
            let own = set.as_ref().map_or(server.clone(), |it| server_at(&it.to_string_lossy()));
            has_server |= own.is_some();
            let file = || part.file(set.map_or(usual.into(), PathBuf::from));
            own.map_or_else(file, |server| server.part(part))
        };
        let workspace = Workspace::new(
            source(Part::Items, STORES[1], ".whipplescript/items.sqlite"),
            source(Part::Coordination, STORES[2], ".whipplescript/coordination.sqlite"),
        );
        let set = STORES.iter().filter_map(|name| given.get(*name).map(String::as_str));
        let addresses: Vec<_> = set.chain([store]).filter(|place| is_address(place)).collect();
        hide_passwords(&addresses, variables);
        if has_server {
            variables.remove("PGPASSWORD");
        }
        let store_path = server.as_ref().map_or(store.into(), |server| {
            format!(".whipplescript/{}.postgres", server.file_stem().unwrap_or_default()).into()
        });
        Self { store_path, server, workspace }
    }
}
