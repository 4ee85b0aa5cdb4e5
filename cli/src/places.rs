//! Where the store and its workspace are: in SQLite files, or on PostgreSQL servers.

use serde::{Deserialize, Serialize};
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use whip_engine::Error;
use whip_engine::adoption::adopt;
use whip_postgres::{Server, Variables, credential_files, hide_passwords, is_address};
use whip_providers::files::{Location, STATE_FOLDER, follow_links};
use whip_store::metadata::{change, decode};
use whip_store::workspace::{Part, Source, Workspace};
use whip_store::{MemoryStore, SqliteStore, Store, StoreError};

/// Each part of the workspace, its variable, and the name of its file.
const PARTS: [(Part, &str, &str); 2] = [
    (Part::Items, "WHIPPLESCRIPT_ITEMS_STORE", "items.sqlite"),
    (Part::Coordination, "WHIPPLESCRIPT_COORDINATION_STORE", "coordination.sqlite"),
];

#[derive(Clone)]
enum Place {
    File(PathBuf),
    Server(Rc<Server>),
}

/// What a store records of its surroundings when it is first opened.
#[derive(Default, Serialize, Deserialize)]
struct Home {
    /// None for a part that an older store has used, and that has not been found yet.
    parts: [Option<Recorded>; 2],
    /// For a store on a server, the folder that has the files of its local channels.
    folder: Option<Location>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Recorded {
    Beside,
    File(Location),
    /// Without its password, so only the variable can reach it.
    Server(String),
}

pub struct Places {
    directory: PathBuf,
    store: Place,
    /// What the variables say.
    given: [Option<Place>; 2],
    opened: OnceCell<(Rc<dyn Store>, Home)>,
    /// Those of the servers.
    pub passwords: Vec<String>,
    pub credential_files: Vec<PathBuf>,
}

impl Places {
    /// Takes the servers' passwords out of `variables`, which commands will see.
    pub fn find(directory: &Path, store: &str, variables: &mut Variables) -> Self {
        let place = |given: &Path| match given.to_str().filter(|it| is_address(it)) {
            Some(address) => Place::Server(Server::new(address, variables)),
            None => Place::File(given.into()),
        };
        let set = |name| std::env::var_os(name).filter(|it| !it.is_empty());
        let given = PARTS.map(|(_, name, _)| set(name).map(|it| place(it.as_ref())));
        let own = place(store.as_ref());
        let has_server =
            given.iter().flatten().chain([&own]).any(|it| matches!(it, Place::Server(_)));

        let names = PARTS.map(|(_, name, _)| name).into_iter().chain(["WHIPPLESCRIPT_STORE"]);
        let named: Vec<String> = names.filter_map(|name| variables.get(name).cloned()).collect();
        let addresses = named.iter().map(String::as_str).chain([store]).filter(|it| is_address(it));
        let passwords = hide_passwords(&addresses.collect::<Vec<_>>(), variables);
        if has_server {
            variables.remove("PGPASSWORD");
        }
        let credential_files = credential_files(variables).filter(|_| has_server).collect();
        Self {
            directory: directory.into(),
            store: own,
            given,
            opened: OnceCell::new(),
            passwords,
            credential_files,
        }
    }

    /// A store in memory, which stands in for `store.sqlite` in the directory.
    pub fn in_memory(directory: &Path) -> Self {
        let store: Rc<dyn Store> = Rc::new(MemoryStore::default());
        Self {
            directory: directory.into(),
            store: Place::File(directory.join("store.sqlite")),
            given: [None, None],
            opened: (store, Home::default()).into(),
            passwords: vec![],
            credential_files: vec![],
        }
    }

    /// `None` if there is none, unless `create` makes it.
    pub fn store(&self, create: bool) -> Result<Option<Rc<dyn Store>>, StoreError> {
        if let Some((store, _)) = self.opened.get() {
            return Ok(Some(store.clone()));
        }
        let store: Rc<dyn Store> = match &self.store {
            Place::Server(server) => match server.store(create)? {
                Some(store) => Rc::new(store),
                None => return Ok(None),
            },
            Place::File(path) if !create && matches!(path.try_exists(), Ok(false)) => {
                return Ok(None);
            }
            Place::File(path) => Rc::new(SqliteStore::open(path)?),
        };
        let home = self.settle_in(&*store)?;
        Ok(Some(self.opened.get_or_init(|| (store, home)).0.clone()))
    }

    /// Reads the store's home, and records what it does not have yet.
    fn settle_in(&self, store: &dyn Store) -> Result<Home, StoreError> {
        loop {
            let seen = store.entry("home".into())?;
            let (mut home, mut changes, mut is_used) = (Home::default(), vec![], [true; 2]);
            let mut is_new = false;
            match decode(&seen)? {
                Some(recorded) => home = recorded,
                None => {
                    let (project, store_folder) = (self.project(), self.store_folder());
                    let folders: Vec<_> =
                        project.iter().chain([&self.directory]).map(|it| &**it).collect();
                    let adoption = adopt(store, &folders, store_folder.as_deref()).map_err(
                        |error| match error {
                            Error::Store(error) => error,
                            other => self.unusable(other.to_string()),
                        },
                    )?;
                    is_new = adoption.changes.is_empty();
                    is_used = [adoption.uses_items, adoption.uses_coordination];
                    changes = adoption.changes;
                    home.folder =
                        store_folder.is_none().then(|| Location::new(&self.directory, None));
                }
            }
            for (at, part) in home.parts.iter_mut().enumerate().filter(|(_, part)| part.is_none()) {
                *part = self.first_place(at, is_new).or((!is_used[at]).then_some(Recorded::Beside));
            }
            changes.push(change("home".into(), &home));
            if changes.last() == Some(&seen) || store.update(&changes, Some(&seen))? {
                return Ok(home);
            }
        }
    }

    /// Before store version 3, a workspace was in the working directory wherever the store was.
    fn first_place(&self, at: usize, is_new: bool) -> Option<Recorded> {
        let store_folder = self.store_folder();
        let file = |path: &Path| {
            Recorded::File(Location::new(&self.directory.join(path), store_folder.as_deref()))
        };
        let (beside, here) = match (&self.given[at], &store_folder) {
            (Some(Place::File(path)), _) => return Some(file(path)),
            (Some(Place::Server(server)), _) => {
                return Some(Recorded::Server(server.shown().into()));
            }
            (None, Some(folder)) if !is_new => {
                (folder.join(PARTS[at].2), Path::new(STATE_FOLDER).join(PARTS[at].2))
            }
            (None, _) => return Some(Recorded::Beside),
        };
        let is_here = self.directory.join(&here).exists();
        match beside.exists() && (self.project().is_some() || !is_here) {
            true => Some(Recorded::Beside),
            false => is_here.then(|| file(&here)),
        }
    }

    /// Where a part of the workspace is. What the store records counts once that is open.
    fn part(&self, at: usize) -> Result<Place, StoreError> {
        let (_, variable, name) = PARTS[at];
        let recorded = self.opened.get().and_then(|(_, home)| home.parts[at].as_ref());
        Ok(match (&self.given[at], recorded, self.store_folder()) {
            (Some(given), _, _) => given.clone(),
            (_, Some(Recorded::File(location)), folder) => {
                Place::File(location.find(folder.as_deref()))
            }
            (_, Some(Recorded::Server(address)), _) => {
                return Err(
                    self.unusable(format!("its workspace is on `{address}`; set {variable}"))
                );
            }
            (_, _, Some(folder)) => Place::File(folder.join(name)),
            (_, _, None) => self.store.clone(),
        })
    }

    pub fn workspace(self: &Rc<Self>) -> Workspace {
        let [items, coordination] = [0, 1].map(|at| -> Source {
            let (places, part) = (self.clone(), PARTS[at].0);
            Box::new(move |create| {
                places.given[at].is_none().then(|| places.store(false)).transpose()?;
                match places.part(at)? {
                    Place::File(path) => part.file(path)(create),
                    Place::Server(server) => server.part(part)(create),
                }
            })
        });
        Workspace::new(items, coordination)
    }

    /// The SQLite files of the store and the workspace, whether or not they exist.
    pub fn databases(&self) -> impl Iterator<Item = PathBuf> {
        let parts = (0..PARTS.len()).filter_map(|at| self.part(at).ok());
        parts.chain([self.store.clone()]).filter_map(|place| match place {
            Place::File(path) => Some(self.directory.join(path)),
            Place::Server(_) => None,
        })
    }

    /// Where the store's file really is, if it has one.
    pub fn store_folder(&self) -> Option<PathBuf> {
        let Place::File(path) = &self.store else { return None };
        let path = self.directory.join(path);
        follow_links(&path).unwrap_or(path).parent().map(PathBuf::from)
    }

    /// The folder whose default store this is.
    pub fn project(&self) -> Option<PathBuf> {
        self.store_folder().filter(|it| it.ends_with(STATE_FOLDER))?.parent().map(PathBuf::from)
    }

    /// The path that names the files of local channels: the store's own, or one that stands for it.
    pub fn mail_beside(&self) -> Result<PathBuf, StoreError> {
        match &self.store {
            Place::File(path) if path.is_symlink() => {
                Ok(follow_links(path).unwrap_or_else(|_| path.clone()))
            }
            Place::File(path) => Ok(path.clone()),
            Place::Server(server) => {
                let recorded =
                    self.opened.get().and_then(|(_, home)| Some(home.folder.as_ref()?.find(None)));
                let elsewhere = recorded.filter(|it| it.is_dir() && *it != self.directory);
                let name = format!("{}.postgres", server.file_stem()?);
                Ok(elsewhere.unwrap_or_default().join(STATE_FOLDER).join(name))
            }
        }
    }

    /// As messages may show it.
    pub fn store_name(&self) -> String {
        match &self.store {
            Place::File(path) => path.display().to_string(),
            Place::Server(server) => server.shown().into(),
        }
    }

    fn unusable(&self, cause: String) -> StoreError {
        StoreError::Unusable { location: format!("store `{}`", self.store_name()), cause }
    }
}
