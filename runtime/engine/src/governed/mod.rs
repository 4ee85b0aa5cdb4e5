//! An instance keeps the policy that admitted it. Whatever changes what it runs is judged under that.
//!
//! Each check gives an [`Admission`], which is all that the command may leave for later checks.

mod admission;
mod programs;
mod review;
mod roots;
mod sharers;

pub use crate::kept::{Kept, Terms, split_version};
pub(crate) use admission::Admission;
pub(crate) use programs::Programs;
pub use programs::workflows_of;
pub use roots::roots_in;

use crate::Error;
use crate::driver::Driver;
use crate::instance::{Instance, Metadata, Operation, provenance_of, root_of};
use crate::kept::{counted_key, kept_key};
use crate::view::{Lifecycle, Timeline};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::{Program, Workflow};
use whip_core::kernel::Kernel;
use whip_policy::{Act, Counted, Fence, Governance};
use whip_providers::job::Provenance;
use whip_store::Store;
use whip_store::metadata::encode;

/// The policy of any instance, a child too.
pub fn kept_by(store: &dyn Store, instance: &str) -> Result<Option<Kept>, Error> {
    Kept::load(store, root_of(instance, &provenance_of(store, instance)?))
}

/// An instance as it is.
type Subject<'a> = (&'a Lifecycle, &'a dyn Kernel, &'a Provenance);

/// A new instance that goes on from the state of another.
#[derive(Clone, Copy)]
pub(crate) struct Fork<'a> {
    pub id: &'a str,
    /// Its policy, if its source has none.
    pub terms: Option<&'a Terms>,
    /// With none, it begins with what its source has now.
    pub counted: Option<&'a Counted>,
}

/// What a revision brings to be judged.
#[derive(Clone, Copy)]
pub(crate) struct Change<'a> {
    /// With none, the program stays as it is.
    pub workflows: Option<&'a [Workflow]>,
    /// With none, the policy stays as it is.
    pub terms: Option<&'a Terms>,
    /// Someone whose ceiling must hold too.
    pub principal: Option<&'a str>,
}

impl Driver<'_> {
    pub(crate) fn kept(&self, instance: &Instance) -> Result<Option<Kept>, Error> {
        Kept::load(self.store(), root_of(&instance.lifecycle().id, &instance.provenance))
    }

    /// The instance's own policy, as it applies in the instance's folder.
    pub fn kept_governance(&self, instance: &Instance) -> Result<Option<Governance>, Error> {
        let kept = self.kept(instance)?;
        kept.map(|kept| self.governance(kept.terms(), &instance.provenance)).transpose()
    }

    /// With none, no file can be reached until the programs are judged again.
    fn counted(&self, root: &str) -> Result<Counted, Error> {
        Ok(self.store().load(counted_key(root))?.unwrap_or_default())
    }

    /// `program` is what will run. It differs from the `workflows` only in a test's scratch stores.
    pub(crate) fn admit_start(
        &self,
        (id, provenance): (&str, &Provenance),
        (terms, workflows): (&Terms, &[Workflow]),
        program: &Program,
    ) -> Result<Admission, Error> {
        let (governance, mut counted) = (self.governance(terms, provenance)?, Counted::default());
        counted.acts.extend(terms.counts_firings.then(|| (program.workflow.clone(), Act::Count)));
        let verdict = self.judge(&governance, Programs::starting(workflows), &mut counted, true)?;
        for running in program.children.values().chain([program]) {
            let judged = workflows.iter().filter(|it| it.program.workflow == running.workflow);
            for (name, original) in judged.flat_map(|it| &it.program.resources.file_stores) {
                let copy = running.resources.file_stores.get(name).filter(|it| *it != original);
                copy.into_iter().for_each(|copy| counted.add_copy(name, original, copy));
            }
        }
        let kept = Kept::new(1, terms.clone(), vec![]);
        let mut admission =
            self.admission(&governance, Programs::starting(workflows), (&counted, verdict));
        admission.places = governance.to_make(program);
        admission.rows = vec![(kept_key(id), encode(&kept)), (counted_key(id), encode(&counted))];
        Ok(admission)
    }

    /// Before the operation's events. An instance that no policy governs takes any change.
    pub(crate) fn admit_change(
        &self,
        operation: &Operation,
        provenance: &Provenance,
        Change { workflows, terms, principal }: Change,
    ) -> Result<Admission, Error> {
        let (lifecycle, root) = (operation.lifecycle, root_of(&operation.lifecycle.id, provenance));
        let kept = Kept::load(self.store(), root)?;
        let replaced = kept.as_ref().filter(|_| terms.is_some()).map(|it| it.terms().clone());
        let kept = match (kept, terms.cloned()) {
            (None, None) => return Ok(Admission::default()),
            (None, Some(terms)) => Kept::new(operation.next, terms, vec![]),
            (Some(mut kept), terms) => {
                kept.admissions.extend(terms.map(|terms| (operation.next, terms)));
                kept
            }
        };
        let (timeline, mut counted) = (&lifecycle.timeline, self.counted(root)?);
        let (before, callers) = (counted.clone(), callers(&kept, provenance));
        let gather = || {
            let state = || operation.kernel.export().expect("an instance has started");
            let mut all = match workflows {
                Some(workflows) => Programs::following(workflows, timeline),
                None => Programs::running(timeline, &state()),
            };
            if workflows.is_some() && terms.is_some() {
                all.add_open_firings(timeline, &state(), u32::MAX);
            }
            self.add_family(all, timeline, &callers, &before)
        };
        let is_root = provenance.ancestors.is_empty();
        let mut governance = self.governance(kept.terms(), provenance)?;
        governance.acts.clone_from(&counted.acts);
        governance.replaced = workflows.map(|_| lifecycle.program().clone());
        if terms.is_some() {
            counted.forget_files();
        }
        if let Some(old) = &replaced {
            let mut all = Programs::starting(&Vec::from_iter(workflows_of(lifecycle.program())));
            all.add_history(lifecycle);
            let old =
                Governance { acts: counted.acts.clone(), ..self.governance(old, provenance)? };
            self.judge_history((&old, &governance), all)?;
        }
        let verdict = self.judge(&governance, gather()?, &mut counted, is_root)?;
        let recounted = counted.changed_since(&before);
        if terms.is_none() && !recounted.is_empty() {
            self.judge_earlier(&governance, gather()?, &recounted)?;
        }
        if principal.is_some_and(|it| governance.principal.as_deref() != Some(it)) {
            governance.principal = principal.map(String::from);
            self.judge(&governance, gather()?, &mut counted.clone(), false)?;
        }
        // A child cannot put its parent under a policy.
        if terms.is_some() && !is_root {
            return Ok(Admission::default());
        }
        let mut own = match workflows {
            Some(workflows) => Programs::following(workflows, timeline),
            None => Programs::of(timeline),
        };
        self.add_callers(&mut own, timeline, &callers)?;
        if !is_root {
            counted.children.extend(workflows.into_iter().flatten().map(|it| it.program.to_json()));
        }
        let is_secret = workflows.is_some() && (verdict.hidden.ending || verdict.hidden.acts);
        let mut admission = self.admission(&governance, own, (&counted, verdict));
        if before.is_veiled {
            let is_replaced = replaced.is_some_and(|old| {
                (&old.hash, old.honours_crossings, &old.principal)
                    != (&kept.terms().hash, kept.terms().honours_crossings, &kept.terms().principal)
            });
            self.require_unfelt(
                &governance,
                &admission,
                is_replaced || !is_root && counted != before,
            )?;
        }
        // An instance that gets its first policy has none until the revision is made.
        admission.is_unconditional = is_secret && terms.is_none();
        counted.is_veiled |= admission.is_unconditional;
        admission.rows.push((counted_key(root), encode(&counted)));
        admission.rows.extend(terms.map(|_| (kept_key(root), encode(&kept))));
        Ok(admission)
    }

    /// Before an act is tried, and from programs alone. `fork` is the new instance, if the act is
    /// what makes that. The act then counts for it, and the rows are its own.
    fn admit_act(
        &self,
        (lifecycle, kernel, provenance): Subject,
        act: &Act,
        fork: Option<&str>,
    ) -> Result<Admission, Error> {
        let (root, timeline) = (root_of(&lifecycle.id, provenance), &lifecycle.timeline);
        let Some(kept) = Kept::load(self.store(), root)? else { return Ok(Admission::default()) };
        let (callers, before) = (callers(&kept, provenance), self.counted(root)?);
        let (governance, mut counted) =
            (self.governance(kept.terms(), provenance)?, before.clone());
        counted.acts.insert((lifecycle.program().workflow.clone(), act.clone()));
        let state = kernel.export().expect("an instance has started");
        let (mut all, mut own) = (Programs::running(timeline, &state), Programs::of(timeline));
        [&mut all, &mut own].into_iter().for_each(|it| it.add_history(lifecycle));
        let all = self.add_family(all, timeline, &callers, &before)?;
        let verdict = self.judge(&governance, all, &mut counted, false)?;
        self.add_callers(&mut own, timeline, &callers)?;
        let is_secret = verdict.hidden.acts;
        // Others can tell whether a fork was made, whether it has ended, and what it takes in.
        if is_secret && fork.is_some() {
            return Err(Error::Declined(
                "a secret decides what that number names; name a cut or an effect".into(),
            ));
        }
        let takes_other_input = |it: &&Program| !take_the_same(lifecycle.program(), it);
        if is_secret
            && *act == Act::Restore
            && lifecycle.every_program().iter().any(takes_other_input)
        {
            return Err(Error::Declined(
                "a secret may decide whether the restore is made, and the instance's versions take different signals or messages; use `whip fork --from`".into(),
            ));
        }
        let mut admission = self.admission(&governance, own, (&counted, verdict));
        if before.is_veiled {
            let is_of_child = fork.is_none() && !provenance.ancestors.is_empty();
            self.require_unfelt(&governance, &admission, is_of_child && counted != before)?;
        }
        counted.is_veiled |=
            is_secret && *act == Act::Restore && lifecycle.every_program().len() > 1;
        admission.rows.push((counted_key(fork.unwrap_or(root)), encode(&counted)));
        Ok(admission)
    }

    /// Fails if the policy denies an act on this instance. Otherwise the act counts from now on,
    /// whether or not it then succeeds.
    pub(crate) fn try_act(
        &self,
        operation: &Operation,
        provenance: &Provenance,
        act: &Act,
    ) -> Result<(), Error> {
        let subject = (operation.lifecycle, &*operation.kernel, provenance);
        self.keep(self.publishing(|| self.admit_act(subject, act, None))?)
    }

    /// What a fork at an event's number begins with, if a policy governs its source.
    pub(crate) fn counted_at_number(&self, source: &Instance) -> Result<Option<Counted>, Error> {
        let subject = (source.lifecycle(), source.kernel(), &*source.provenance);
        let row = self.publishing(|| self.admit_act(subject, &Act::Count, Some("")))?.pop();
        Ok(row
            .map(|(key, text)| whip_store::metadata::decode(&(key, Some(text))))
            .transpose()?
            .flatten())
    }

    /// What a fork from this cut begins with. Nothing that a secret decides later is in it.
    pub(crate) fn counted_at_cut(
        &self,
        source: &Lifecycle,
        cut: &str,
    ) -> Result<Option<Counted>, Error> {
        Ok(self.store().load(cut_key(&source.id, source.cut_sequence(cut)?))?)
    }

    /// Goes with the cut that is the operation's first event.
    pub(crate) fn keep_with_cut(
        &self,
        operation: &mut Operation,
        provenance: &Provenance,
    ) -> Result<(), Error> {
        let id = &operation.lifecycle.id;
        let counted = self.store().get(&counted_key(root_of(id, provenance)))?;
        operation.metadata.extend(counted.map(|it| (cut_key(id, operation.next), it)));
        Ok(())
    }

    /// For a state that an operator goes back to, which may be from before the policy came.
    pub(crate) fn admit_state(
        &self,
        (id, provenance): (&str, &Provenance),
        (timeline, kernel): (&Timeline, &dyn Kernel),
        fork: Option<Fork>,
    ) -> Result<Metadata, Error> {
        let root = root_of(id, provenance);
        let own = Kept::load(self.store(), root)?;
        let given = fork.and_then(|it| it.terms).filter(|_| own.is_none());
        let Some(kept) = own.or(given.map(|it| Kept::new(1, it.clone(), vec![]))) else {
            return Ok(vec![]);
        };
        let (callers, state) =
            (callers(&kept, provenance), kernel.export().expect("an instance has started"));
        let before =
            fork.and_then(|it| it.counted.cloned()).map_or_else(|| self.counted(root), Ok)?;
        let governance = self.governance(kept.terms(), provenance)?;
        self.publishing(|| {
            let all =
                self.add_family(Programs::running(timeline, &state), timeline, &callers, &before)?;
            let mut counted = before.clone();
            let verdict = self.judge(&governance, all, &mut counted, false)?;
            counted.is_veiled |= fork.is_some() && verdict.hidden.acts;
            let mut admission = match given {
                Some(_) => {
                    let mut own = Programs::of(timeline);
                    self.add_callers(&mut own, timeline, &callers)?;
                    self.admission(&governance, own, (&counted, verdict))
                }
                None => Admission::default(),
            };
            admission.rows.push((counted_key(fork.map_or(root, |it| it.id)), encode(&counted)));
            let inherited = Kept::new(1, kept.terms().clone(), callers.clone());
            admission.rows.extend(fork.map(|it| (kept_key(it.id), encode(&inherited))));
            Ok(admission)
        })
    }

    /// The same for the state that an operation has brought this instance to.
    pub(crate) fn admit_return(
        &self,
        operation: &mut Operation,
        provenance: &Provenance,
        timeline: &Timeline,
    ) -> Result<(), Error> {
        let (own, state) = ((&*operation.lifecycle.id, provenance), (timeline, &*operation.kernel));
        operation.metadata.extend(self.admit_state(own, state, None)?);
        Ok(())
    }

    fn add_family(
        &self,
        mut all: Programs,
        timeline: &Timeline,
        callers: &[Text],
        counted: &Counted,
    ) -> Result<Programs, Error> {
        self.add_callers(&mut all, timeline, callers)?;
        // Whether a revised child is still running may be a secret.
        for ir in &counted.children {
            let child = sharers::stored_program(ir)?;
            if child.workflow != timeline.active().index.program.workflow {
                all.judged.extend(workflows_of(&child));
            }
        }
        self.add_descendants(&mut all, timeline).map(|()| all)
    }

    /// Gives the instance's effects the fence of its policy, as the store has that now.
    pub(crate) fn raise_fence(&self, instance: &mut Instance) -> Result<(), Error> {
        let (store, provenance) = (self.store(), instance.provenance.clone());
        let root = root_of(&instance.lifecycle().id, &provenance).to_string();
        let Some(kept) = store.get(&kept_key(&root))? else { return Ok(()) };
        let roots =
            roots_in(Some(store), self.workspace, &self.providers.paths(&provenance).folder)?;
        let rows = (kept, store.get(&counted_key(&root))?, roots);
        let seen = Some(blake3::hash(encode(&rows).as_bytes()));
        if provenance.fence.is_some() && instance.own.fenced == seen {
            return Ok(());
        }
        let Some(kept) = Kept::load(store, &root)? else { return Ok(()) };
        let (terms, counted) = (kept.terms(), self.counted(&root)?);
        let fence = Fence::new(self.governance(terms, &provenance)?, counted, terms.hash.clone());
        instance.provenance = Arc::new(Provenance { fence: Some(fence), ..(*provenance).clone() });
        instance.own.fenced = seen;
        Ok(())
    }
}

/// Whether no sender can tell the two apart. A signal's payload may be of any class or enum.
fn take_the_same(one: &Program, other: &Program) -> bool {
    fn agree<T: PartialEq>(one: &BTreeMap<Text, T>, other: &BTreeMap<Text, T>) -> bool {
        one.iter().all(|(name, own)| other.get(name).is_none_or(|it| it == own))
    }
    let heard = |program: &Program| {
        let facts = program.rules.iter().flat_map(|it| &it.patterns).map(|it| &it.fact);
        BTreeSet::from_iter(facts.filter(|it| it.starts_with("message.")).cloned())
    };
    let signals = &one.resources.signals;
    heard(one) == heard(other)
        && *signals == other.resources.signals
        && (signals.is_empty()
            || agree(&one.classes, &other.classes) && agree(&one.enums, &other.enums))
}

fn cut_key(instance: &str, sequence: u64) -> String {
    format!("{}/{sequence}", counted_key(instance))
}

fn callers(kept: &Kept, provenance: &Provenance) -> Vec<Text> {
    [&kept.callers[..], &provenance.ancestors].concat()
}
