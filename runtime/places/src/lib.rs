//! Where the store and its workspace are: in SQLite files, or on PostgreSQL servers.
//!
//! Its items serve the `whip` command, and are not a stable interface.

#![doc(hidden)]

use serde::{Deserialize, Serialize};
use std::cell::OnceCell;
use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use whip_engine::Error;
use whip_engine::adoption::{Adoption, Search, adopt};
use whip_postgres::{
    OUTAGE_TIMEOUT, RECONNECT_BACKOFF, Server, Variables, credential_files, hide_passwords,
    is_address,
};
use whip_providers::files::{Location, STATE_FOLDER, follow_links};
use whip_store::metadata::{change, decode};
use whip_store::workspace::{Part, Source, Tables, Workspace};
use whip_store::{SqlStore, Store, StoreError};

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

/// What a store records of its surroundings.
#[derive(Default, Serialize, Deserialize)]
struct Home {
    parts: [Recorded; 2],
    /// For a store on a server, the folder that has the files of its local channels.
    folder: Option<Location>,
    /// Where the store's own file last was.
    file: Option<Location>,
    /// While instances of an older release have no folder, those that are not theirs.
    searched: Option<Vec<Location>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Recorded {
    #[default]
    Beside,
    File(Location),
    /// Without its password, so only the variable can reach it.
    Server(String),
    /// Before store version 3, a workspace was in the working directory wherever the store was.
    /// These are the keys of effects that were run on it.
    Sought(Vec<String>),
}

pub struct Places {
    directory: PathBuf,
    store: Place,
    /// What the variables say.
    given: [Option<Place>; 2],
    opened: OnceCell<(Rc<SqlStore>, Home)>,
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
        let set = |name| env::var_os(name).filter(|it| !it.is_empty());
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
        let store = Rc::new(SqlStore::in_memory());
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
        Ok(self.sql_store(create)?.map(|store| store as _))
    }

    /// The same, for the commands that work on it as a whole.
    pub fn sql_store(&self, create: bool) -> Result<Option<Rc<SqlStore>>, StoreError> {
        if let Some((store, _)) = self.opened.get() {
            return Ok(Some(store.clone()));
        }
        let store = match &self.store {
            Place::Server(server) => match server.store(create)? {
                Some(store) => Rc::new(store),
                None => return Ok(None),
            },
            Place::File(path) if !create && matches!(path.try_exists(), Ok(false)) => {
                return Ok(None);
            }
            Place::File(path) => Rc::new(SqlStore::open(path)?),
        };
        let (home, _) = self.settle_in(&*store, None)?;
        Ok(Some(self.opened.get_or_init(|| (store, home)).0.clone()))
    }

    /// The store, made if need be. A follower may be started along with its server, or while that
    /// restarts, so this waits for it and says so once.
    pub fn wait_for_store(&self, warn: impl FnOnce(String)) -> Result<Rc<dyn Store>, StoreError> {
        let mut warn = Some(warn);
        let is_transient = |error: &StoreError| {
            let is_unreachable = matches!(error, StoreError::Unreachable { .. });
            if let Some(warn) = warn.take_if(|_| is_unreachable) {
                warn(format!("{error}; waiting up to {} s", OUTAGE_TIMEOUT.as_secs()));
            }
            is_unreachable
        };
        let store =
            RECONNECT_BACKOFF.retry_for(OUTAGE_TIMEOUT, || self.store(true), is_transient)?;
        Ok(store.expect("it is made if it is missing"))
    }

    /// Takes the user's word that these instances, or else all and the workspace, belong here.
    /// Also says whether the whole workspace is known now.
    pub fn claim(&self, store: &dyn Store, ids: &[String]) -> Result<(Adoption, bool), StoreError> {
        let (home, adoption) = self.settle_in(store, Some(ids))?;
        Ok((adoption, !home.parts.iter().any(|part| matches!(part, Recorded::Sought(_)))))
    }

    /// Reads the store's home, and records what there is evidence for.
    fn settle_in(
        &self,
        store: &dyn Store,
        claimed: Option<&[String]>,
    ) -> Result<(Home, Adoption), StoreError> {
        let (here, store_folder) = (Location::new(&self.directory, None), self.store_folder());
        // A store in the user's own folder is likely to be that of many projects.
        let is_shared =
            |it: &PathBuf| *it != self.directory && env::home_dir().as_ref() == Some(it);
        let project = self.project().filter(|it| !is_shared(it));
        let claims_all = claimed.is_some_and(<[_]>::is_empty);
        loop {
            let seen = store.entry("home".into())?;
            // One that is damaged is worked out again.
            let recorded: Option<Home> = decode(&seen).unwrap_or_default();
            let (is_first, mut home) = (recorded.is_none(), recorded.unwrap_or_default());
            let is_old = is_first && !store.instances()?.is_empty();
            let mut adoption = Adoption::default();
            if is_old
                || claimed.is_some()
                || home.searched.as_ref().is_some_and(|it| !it.contains(&here))
            {
                let (project, store_folder) = (project.as_deref(), store_folder.as_deref());
                let search =
                    Search { here: &self.directory, project, store_folder, claimed, is_first };
                adoption = adopt(store, &search).map_err(|error| match error {
                    Error::Store(error) => error,
                    other => self.unusable(other.to_string()),
                })?;
                let searched = home.searched.into_iter().flatten().chain([here.clone()]);
                home.searched = (adoption.unplaced > 0).then(|| searched.collect());
            }
            for (at, part) in home.parts.iter_mut().enumerate() {
                if is_first && (self.given[at].is_some() || is_old && store_folder.is_some()) {
                    *part = Recorded::Sought(adoption.receipts[at].clone());
                }
                let found = match part {
                    Recorded::Sought(keys) => self.seek(at, keys, project.is_some(), claims_all),
                    Recorded::Beside => home.file.as_ref().and_then(|it| self.left_behind(at, it)),
                    _ => None,
                };
                found.into_iter().for_each(|found| *part = found);
            }
            home.file = self.store_file().map(|it| Location::new(&it, None));
            let is_at_home = is_first && !is_old || claims_all || !adoption.placed.is_empty();
            if store_folder.is_none() && is_at_home {
                home.folder.get_or_insert(here.clone());
            }

            let mut changes = std::mem::take(&mut adoption.changes);
            changes.push(change("home".into(), &home));
            let is_kept = changes == [seen.clone()]
                || match store.update(&changes, Some(&seen)) {
                    // Whoever may only read has seen the same as the next to write will.
                    Err(_) if !is_first && claimed.is_none() && changes.len() == 1 => true,
                    updated => updated?,
                };
            if is_kept {
                return Ok((home, adoption));
            }
        }
    }

    /// Where a part is that a variable names, that has a receipt of this store's, or that has none
    /// to have and is vouched for.
    fn seek(
        &self,
        at: usize,
        keys: &[String],
        is_default: bool,
        is_claimed: bool,
    ) -> Option<Recorded> {
        match &self.given[at] {
            Some(Place::File(path)) => return Some(self.record(&self.directory.join(path))),
            Some(Place::Server(server)) => return Some(Recorded::Server(server.shown().into())),
            None => {}
        }
        let (beside, here) = (self.store_folder()?.join(PARTS[at].2), self.in_directory(at));
        let has_receipt = |path: &PathBuf| {
            let tables = (!keys.is_empty()).then(|| PARTS[at].0.file(path.clone())(false).ok()?);
            let has =
                |it: Box<dyn Tables>| keys.iter().any(|key| it.has_receipt(key).unwrap_or(false));
            tables.flatten().is_some_and(has)
        };
        if has_receipt(&beside) || keys.is_empty() && is_default && beside.exists() {
            Some(Recorded::Beside)
        } else if has_receipt(&here) || is_claimed && here.exists() {
            Some(self.record(&here))
        } else {
            (is_claimed && keys.is_empty()).then_some(Recorded::Beside)
        }
    }

    /// The part, if the store was moved from beside it.
    fn left_behind(&self, at: usize, store_was: &Location) -> Option<Recorded> {
        let (store_was, name) = (store_was.find(None), PARTS[at].2);
        let left = store_was.with_file_name(name);
        let is_left =
            !store_was.exists() && left.exists() && !self.store_folder()?.join(name).exists();
        is_left.then(|| self.record(&left))
    }

    fn record(&self, file: &Path) -> Recorded {
        Recorded::File(Location::new(file, self.store_folder().as_deref()))
    }

    /// Where an older release would look for a part.
    fn in_directory(&self, at: usize) -> PathBuf {
        self.directory.join(STATE_FOLDER).join(PARTS[at].2)
    }

    /// Where a part of the workspace is, or none if there is nothing to read. What the store records
    /// counts once that is open.
    fn part(&self, at: usize, create: bool) -> Result<Option<Place>, StoreError> {
        let (part, variable, name) = PARTS[at];
        let recorded = self.opened.get().map(|(_, home)| &home.parts[at]);
        Ok(Some(match (&self.given[at], recorded, self.store_folder()) {
            (Some(given), _, _) => given.clone(),
            (_, Some(Recorded::File(location)), folder) => {
                Place::File(location.find(folder.as_deref()))
            }
            (_, Some(Recorded::Server(address)), _) => {
                return Err(
                    self.unusable(format!("its workspace is on `{address}`; set {variable}"))
                );
            }
            (_, Some(Recorded::Sought(keys)), Some(folder)) => {
                // One that no other store is beside is used as it always was, and not recorded.
                let here = self.in_directory(at);
                let is_free = here.exists() && !here.with_file_name("store.sqlite").exists();
                match (keys.is_empty(), part) {
                    (true, _) if is_free => Place::File(here),
                    (true, _) if self.project().is_some() => Place::File(folder.join(name)),
                    (true, Part::Coordination) if !create => return Ok(None),
                    _ => {
                        return Err(StoreError::Unplaced(format!(
                            "the store `{}` is from an older release, and its {name} was not \
                             found; run `whip adopt` in the folder where its workers ran, or set \
                             {variable}",
                            self.store_name()
                        )));
                    }
                }
            }
            (_, _, Some(folder)) => Place::File(folder.join(name)),
            (_, _, None) => self.store.clone(),
        }))
    }

    pub fn workspace(self: &Rc<Self>) -> Workspace {
        let [items, coordination] = [0, 1].map(|at| -> Source {
            let (places, part) = (self.clone(), PARTS[at].0);
            Box::new(move |create| {
                places.given[at].is_none().then(|| places.store(false)).transpose()?;
                match places.part(at, create)? {
                    Some(Place::File(path)) => part.file(path)(create),
                    Some(Place::Server(server)) => server.part(part)(create),
                    None => Ok(None),
                }
            })
        });
        Workspace::new(items, coordination)
    }

    /// The SQLite files of the store and the workspace, whether or not they exist.
    pub fn databases(&self) -> impl Iterator<Item = PathBuf> {
        let parts = (0..PARTS.len()).filter_map(|at| self.part(at, true).ok()?);
        parts.chain([self.store.clone()]).filter_map(|place| match place {
            Place::File(path) => Some(self.directory.join(path)),
            Place::Server(_) => None,
        })
    }

    /// Where the store's file really is, if it has one.
    fn store_file(&self) -> Option<PathBuf> {
        let Place::File(path) = &self.store else { return None };
        let path = self.directory.join(path);
        Some(follow_links(&path).unwrap_or(path))
    }

    pub fn store_folder(&self) -> Option<PathBuf> {
        self.store_file()?.parent().map(PathBuf::from)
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
