//! Removing instances, and then what only they used. The engine says which may go.

use crate::driver::{Statement, ToCell, Write, read};
use crate::{KeptFile, SqlStore, StoreError};
use std::collections::HashSet;
use std::ops::ControlFlow;
use whip_core::Text;
use whip_core::time::Millis;

#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
pub struct Listed {
    pub id: Text,
    pub sequence: u64,
    pub finished_at: Option<Millis>,
    /// Whether a live follower holds it.
    pub is_held: bool,
}

pub struct Removal<'a> {
    pub instance: &'a Listed,
    /// The keys of its metadata.
    pub keys: Vec<String>,
}

const OWN_ROWS: [&str; 3] = [
    "DELETE FROM batches WHERE instance = (SELECT number FROM head)",
    "DELETE FROM instance_programs WHERE instance = (SELECT number FROM head)",
    "DELETE FROM watches WHERE instance = (SELECT number FROM head)",
];

const ROWS_BY_ID: [&str; 5] = [
    "DELETE FROM snapshots WHERE instance = ?1 AND EXISTS (SELECT 1 FROM head)",
    "DELETE FROM inbox WHERE instance = ?1 AND EXISTS (SELECT 1 FROM head)",
    "DELETE FROM file_manifests WHERE instance = ?1 AND EXISTS (SELECT 1 FROM head)",
    "DELETE FROM file_originals WHERE instance = ?1 AND EXISTS (SELECT 1 FROM head)",
    "DELETE FROM file_restores WHERE instance = ?1 AND EXISTS (SELECT 1 FROM head)",
];

impl SqlStore {
    /// Every instance, oldest first.
    pub fn list(&self, now: Millis) -> Result<Vec<Listed>, StoreError> {
        let all = "SELECT id, sequence, finished_at,
                EXISTS (SELECT 1 FROM holders WHERE name = worker AND expires_at > clock(?1))
            FROM instances ORDER BY number";
        self.tables().rows(all, [now])
    }

    /// Those whose leases have not run out.
    pub fn live_workers(&self, now: Millis) -> Result<Vec<Text>, StoreError> {
        self.tables().column("SELECT name FROM workers WHERE expires_at > clock(?1)", [now])
    }

    /// In one transaction, removes these in order, up to the first whose log has grown since it
    /// was listed. Counts those that are gone.
    pub fn remove(&self, removals: &[Removal]) -> Result<usize, StoreError> {
        let tables = self.tables();
        let head = "DELETE FROM instances WHERE id = ?1 AND sequence = ?2 RETURNING number";
        let metadata = "DELETE FROM metadata WHERE key = ANY (?1) AND EXISTS (SELECT 1 FROM head)";
        tables.write(|| {
            for (done, Removal { instance: Listed { id, sequence, .. }, keys }) in
                removals.iter().enumerate()
            {
                let head = Statement::new(head, [id.cell(), sequence.cell()]);
                let mut rest = Vec::from(OWN_ROWS.map(|sql| Statement::new(sql, [])));
                rest.extend(ROWS_BY_ID.map(|sql| Statement::new(sql, [id.cell()])));
                rest.push(Statement::new(metadata, [keys.cell()]));
                if tables.chain(Write::Durable, &head, &rest)? == 0 && self.find_head(id)?.is_some()
                {
                    return Ok(done);
                }
            }
            Ok(removals.len())
        })
    }

    /// Removes the programs and the files' contents that no instance has.
    pub fn sweep(&self) -> Result<(), StoreError> {
        let tables = self.tables();
        tables.write(|| {
            // An append that finds its program there does not write it again.
            tables.exclude_writers("programs")?;
            let unused = "DELETE FROM programs WHERE digest = ANY (ARRAY(
                SELECT digest FROM programs EXCEPT SELECT digest FROM instance_programs))";
            tables.run(unused, ())
        })?;
        tables.write(|| {
            let candidates =
                "SELECT sha256 FROM file_contents EXCEPT SELECT sha256 FROM file_originals";
            let mut unused = HashSet::<String>::from_iter(tables.column(candidates, ())?);
            tables.query("SELECT files FROM file_manifests", &[], &mut |row| {
                let json = read::<(&str,)>(row).ok();
                match json.and_then(|(json,)| serde_json::from_str::<Vec<KeptFile>>(json).ok()) {
                    Some(files) => {
                        files.iter().flat_map(|it| &it.sha256).for_each(|it| _ = unused.remove(it))
                    }
                    // A damaged manifest may name any of them, and may yet be mended.
                    None => unused.clear(),
                }
                Ok(if unused.is_empty() {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            })?;
            let remove = |it| tables.run("DELETE FROM file_contents WHERE sha256 = ?1", [it]);
            unused.iter().try_for_each(|it| remove(it).map(drop))
        })
    }
}
