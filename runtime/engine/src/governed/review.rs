//! Judges programs under a policy, beside those that share with them.

use super::sharers::Sharers;
use super::{Programs, roots_in};
use crate::Error;
use crate::driver::Driver;
use crate::kept::Terms;
use std::collections::BTreeSet;
use whip_core::Text;
use whip_core::ir::Workflow;
use whip_policy::{Counted, Denial, Governance, Hidden, Turns, Verdict};
use whip_providers::authority::file_tools;
use whip_providers::job::Provenance;

/// What a check has found of programs that it accepts.
pub(super) struct Judged {
    pub hidden: Hidden,
    /// As in [`Sharers`].
    pub seen: Vec<(String, usize)>,
}

impl Driver<'_> {
    pub(super) fn governance(
        &self,
        terms: &Terms,
        provenance: &Provenance,
    ) -> Result<Governance, Error> {
        let mut terms = terms.clone();
        let folder = self.providers.paths(provenance).folder;
        terms.roots.extend(roots_in(Some(self.store()), self.workspace, &folder)?);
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
    ) -> Result<Judged, Error> {
        let governance = &Governance { acts: counted.acts.clone(), ..governance.clone() };
        // An issue of any tracker that the runtime allows may be behind an id.
        judged[0].notes.trackers.extend(counted.trackers.iter().cloned());
        let all = [&judged[..], &earlier].concat();
        let others = self.sharers(&all, governance)?;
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
            Some(check(&granted[..present], &granted[present..]).map(|it| it.hidden))
        };
        // What agents were free to read may be in their answers already.
        let mut hidden =
            counted.turns.and_then(|turns| check_turns(turns, judged.len())).transpose()?;
        if is_whole || counted.turns.is_none() {
            for turns in [Turns::Open, Turns::Writing, Turns::Reading, Turns::Blind] {
                // More freedom would reach the open turns of earlier versions too.
                match (Some(turns) > counted.turns).then(|| check_turns(turns, all.len())).flatten()
                {
                    Some(Err(_)) if turns != Turns::Blind => {}
                    Some(checked) => {
                        (counted.turns, hidden) = (Some(turns), checked.ok().or(hidden))
                    }
                    None => break,
                }
            }
        }
        counted.add(&judged, &folders, &verdict);
        Ok(Judged { hidden: hidden.unwrap_or(verdict.hidden), seen: others.seen })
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
        let others = self.sharers(&all, governance)?;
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
        let others = self.sharers(&all, new)?;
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
        Sharers { bundles, acts, .. }: &Sharers,
        (judged, earlier): (&[Workflow], &[Workflow]),
        governance: &Governance,
    ) -> Verdict {
        let governance = Governance { others_acts: acts.clone(), ..governance.clone() };
        whip_policy::check_in_store(judged, earlier, bundles, &governance, self.without)
    }
}
