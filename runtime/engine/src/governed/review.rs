//! Judges programs under a policy, and notes in the store what later checks must know of them.

use super::Programs;
use crate::Error;
use crate::driver::Driver;
use crate::instance::Metadata;
use crate::kept::{ROOTS_KEY, Roots, Terms, roots_in};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use whip_core::Text;
use whip_core::ir::{Program, Workflow};
use whip_policy::{Counted, Denial, Governance, Turns, Verdict};
use whip_providers::authority::file_tools;
use whip_providers::job::Provenance;
use whip_store::metadata::{change, decode, encode};

/// Ends the key of a bundle whose instance has gone back to a cut.
const RESTORED: &str = "-restored";

#[derive(Default)]
struct Sharers {
    bundles: Vec<Vec<Workflow>>,
    /// Positions in `bundles`.
    restored: BTreeSet<usize>,
}

impl Driver<'_> {
    pub(super) fn governance(
        &self,
        terms: &Terms,
        provenance: &Provenance,
    ) -> Result<Governance, Error> {
        let mut terms = terms.clone();
        terms.roots.extend(roots_in(self.store())?);
        let folder = self.providers.paths(provenance).folder;
        terms.governance(&folder, self.providers.store_folder.as_deref())
    }

    /// Fails if the policy denies a flow, and otherwise brings `counted` up to date. With
    /// `is_whole`, these are all the programs that share it.
    pub(super) fn judge(
        &self,
        governance: &Governance,
        Programs { mut judged, earlier }: Programs,
        counted: &mut Counted,
        is_whole: bool,
    ) -> Result<(), Error> {
        // An issue of any tracker that the runtime allows may be behind an id.
        judged[0].notes.trackers.extend(counted.trackers.iter().cloned());
        let all = [&judged[..], &earlier].concat();
        let others = self.sharers(&all)?;
        let check = |judged: &[Workflow], earlier: &[Workflow]| match self.check_beside(
            &others,
            (judged, earlier),
            governance,
        ) {
            Verdict { denials, unlisted, .. } if !denials.is_empty() => {
                Err(Error::Denied { denials, unlisted })
            }
            accepted => Ok(accepted),
        };
        let verdict = check(&judged, &earlier)?;
        let folders = governance.folders(all.iter().map(|it| &it.program));
        let check_turns = |turns: Turns, present: usize| {
            let granted = turns.granted(&all, &folders, &file_tools)?;
            Some(check(&granted[..present], &granted[present..]).map(drop))
        };
        // What agents were free to read may be in their answers already.
        counted.turns.and_then(|turns| check_turns(turns, judged.len())).transpose()?;
        if is_whole || counted.turns.is_none() {
            for turns in [Turns::Open, Turns::Writing, Turns::Reading, Turns::Blind] {
                // More freedom would reach the open turns of earlier versions too.
                match (Some(turns) > counted.turns).then(|| check_turns(turns, all.len())).flatten()
                {
                    Some(Err(_)) if turns != Turns::Blind => {}
                    Some(_) => counted.turns = Some(turns),
                    None => break,
                }
            }
        }
        counted.add(&judged, &folders, &verdict);
        Ok(())
    }

    /// A revision lets the firings of earlier versions reach these handles too, so their flows from
    /// and to those are its doing. Whether such a firing is open may be a secret, and is not asked.
    pub(super) fn judge_earlier(
        &self,
        governance: &Governance,
        Programs { judged, earlier }: Programs,
        handles: &BTreeSet<Text>,
    ) -> Result<(), Error> {
        let all = [judged, earlier].concat();
        let others = self.sharers(&all)?;
        let Verdict { mut denials, unlisted, .. } =
            self.check_beside(&others, (&all, &[]), governance);
        if unlisted == 0 {
            denials.retain(|it| handles.contains(&it.source.name) || handles.contains(&it.sink));
        }
        if denials.is_empty() { Ok(()) } else { Err(Error::Denied { denials, unlisted }) }
    }

    /// A secret may decide which firings are open, and must not decide which policy holds. So a new
    /// policy may deny no flow of any version that the old one allows.
    pub(super) fn judge_history(
        &self,
        (old, new): (&Governance, &Governance),
        Programs { judged, earlier }: Programs,
    ) -> Result<(), Error> {
        let all = [judged, earlier].concat();
        let others = self.sharers(&all)?;
        let check = |under| self.check_beside(&others, (&all, &[]), under);
        let key = |it: &Denial| {
            (it.code, it.workflow.clone(), it.rule.clone(), it.source.clone(), it.sink.clone())
        };
        let known: Vec<_> = check(old).denials.iter().map(key).collect();
        let Verdict { mut denials, unlisted, .. } = check(new);
        if unlisted == 0 {
            denials.retain(|it| !known.contains(&key(it)));
        }
        if denials.is_empty() { Ok(()) } else { Err(Error::Denied { denials, unlisted }) }
    }

    fn check_beside(
        &self,
        Sharers { bundles, restored }: &Sharers,
        (judged, earlier): (&[Workflow], &[Workflow]),
        governance: &Governance,
    ) -> Verdict {
        let governance = Governance { restored_others: restored.clone(), ..governance.clone() };
        whip_policy::check_in_store(judged, earlier, bundles, &governance, self.without)
    }

    /// The other governed programs that use the private counters, leases or ledgers of these, and
    /// so on from each that is found.
    fn sharers(&self, workflows: &[Workflow]) -> Result<Sharers, Error> {
        let (store, mut found) = (self.store(), Sharers::default());
        let mut names = Vec::from_iter(sharing_names(workflows));
        if names.is_empty() {
            return Ok(found);
        }
        let read = |ir: &String| match Program::from_json(ir) {
            Ok(program) => Ok(Workflow { program, notes: <_>::default() }),
            Err(why) => Err(Error::Declined(format!("a program in the store is damaged: {why}"))),
        };
        let (mut seen, mut at) = (BTreeSet::from([stored(workflows).0]), 0);
        while let Some(prefix) = names.get(at).map(|name| format!("sharers/{name}/")) {
            let mut key = prefix.clone();
            while let Some(next) = store.key_after(&key)?.filter(|it| it.starts_with(&prefix)) {
                key = next;
                if !seen.insert(key[prefix.len()..].into()) {
                    continue;
                }
                let programs: Vec<String> = store.load(key.clone())?.unwrap_or_default();
                let bundle = programs.iter().map(read).collect::<Result<Vec<_>, _>>()?;
                let mut further = sharing_names(&bundle);
                further.retain(|name| !names.contains(name));
                names.extend(further);
                found.restored.extend(key.ends_with(RESTORED).then_some(found.bundles.len()));
                found.bundles.push(bundle);
            }
            at += 1;
        }
        Ok(found)
    }

    /// Remembers the folders that these programs have put under a handle, so that they have its
    /// label for every other program too.
    pub(crate) fn remember_roots(
        &self,
        terms: &Terms,
        provenance: &Provenance,
        program: &Program,
    ) -> Result<(), Error> {
        let (store, governance) = (self.store(), self.governance(terms, provenance)?);
        let (folders, store_folder) =
            (governance.folders([program]), self.providers.store_folder.as_deref());
        loop {
            let seen = store.entry(ROOTS_KEY.into())?;
            let mut roots: Roots = decode(&seen)?.unwrap_or_default();
            let known = roots.len();
            for (handle, path) in folders.chosen() {
                let address = governance.policy.address(handle);
                if !roots.iter().any(|it| it.0 == address && it.1.find(store_folder) == path) {
                    roots.push((address.into(), self.providers.locate(path)));
                }
            }
            if roots.len() == known
                || store.update(&[change(seen.0.clone(), &roots)], Some(&seen))?
            {
                return Ok(());
            }
        }
    }
}

/// The workflows that have a private counter, lease or ledger.
fn sharing_names(workflows: &[Workflow]) -> BTreeSet<Text> {
    let shares = |it: &&Workflow| {
        let resources = &it.program.resources;
        resources.counters.values().any(|it| !it.shared)
            || resources.leases.values().any(|it| !it.shared)
            || resources.ledgers.values().any(|it| !it.shared)
    };
    workflows.iter().filter(shares).map(|it| it.program.workflow.clone()).collect()
}

/// A bundle's hash and its text.
fn stored(workflows: &[Workflow]) -> (String, String) {
    let bundle = encode(&Vec::from_iter(workflows.iter().map(|it| it.program.to_json())));
    (format!("{:.32x}", Sha256::digest(&bundle)), bundle)
}

/// A bundle, under each name by which others can share with it.
pub(super) fn sharer_rows(workflows: &[Workflow], is_restored: bool) -> Metadata {
    let names = sharing_names(workflows);
    if names.is_empty() {
        return vec![];
    }
    let ((hash, bundle), mark) = (stored(workflows), if is_restored { RESTORED } else { "" });
    names.iter().map(|name| (format!("sharers/{name}/{hash}{mark}"), bundle.clone())).collect()
}
