//! Puts a running instance under another policy.

use crate::Error;
use crate::driver::Driver;
use crate::governed::Change;
use crate::instance::{Instance, Operation};
use crate::kept::{Terms, salted_version};
use whip_core::command::{CancelPolicy, Command};
use whip_core::state::InstanceStatus;
use whip_policy::envelope::PrivateKey;
use whip_store::StoredProgram;

impl Driver<'_> {
    /// Judges all that the instance and its descendants can still run, and logs the change as a
    /// revision to the same program.
    ///
    /// A signed policy gives way only to one with the same signer, or to the holder of that `key`.
    pub fn replace_policy(
        &mut self,
        instance: &mut Instance,
        terms: &Terms,
        key: Option<&PrivateKey>,
    ) -> Result<(), Error> {
        if let Some(root) = instance.provenance.ancestors.first() {
            return Err(Error::Declined(format!(
                "a child has the policy of the instance at its root; replace that of {root}"
            )));
        }
        let (lifecycle, provenance) = (instance.lifecycle(), instance.provenance.clone());
        let (program, active) =
            (lifecycle.program().clone(), lifecycle.timeline.active().id.clone());
        let stored = self.store().program(&lifecycle.id, &active)?;
        let source = stored.map(|stored| stored.source).unwrap_or_default();
        let version = salted_version(&program.workflow, &source);
        let text = StoredProgram::new(&version, &source, &program);
        let revise = Command::Revise {
            version,
            program: program.clone(),
            carry: <_>::default(),
            cancel: CancelPolicy::Keep,
        };
        let is_live = matches!(lifecycle.status, InstanceStatus::Running | InstanceStatus::Paused);
        let is_over = !is_live && self.kept(instance)?.is_some();
        let admit = |operation: &Operation| {
            let lifecycle = operation.lifecycle;
            if lifecycle.timeline.active().id != active {
                return Err(Error::Declined(
                    "the instance was revised meanwhile; try again".into(),
                ));
            }
            let kept = crate::kept::Kept::load(self.store(), &lifecycle.id)?;
            let mut terms = terms.clone();
            if let Some(old) = kept.as_ref().map(|kept| kept.terms()) {
                authorize(old, &mut terms, key)?;
            }
            let change = Change { workflows: None, terms: Some(&terms), principal: None };
            self.admit_change(operation, &provenance, change)
        };
        if is_over {
            // Its log is closed, but its forks get this policy, whatever decided that it ended.
            return instance.operate(&[], |it| self.keep(self.publishing(|| admit(&it))?));
        }
        instance.operate(&[text], |it| self.attempt(it, &admit, |it| it.revise(&revise))).map(drop)
    }
}

/// A signer whose crossing grants counted keeps that trust, whatever key the shell has.
fn authorize(old: &Terms, new: &mut Terms, key: Option<&PrivateKey>) -> Result<(), Error> {
    let Some(owner) = &old.signer else { return Ok(()) };
    if new.signer == old.signer {
        new.honours_crossings |= old.honours_crossings;
    } else if key.is_none_or(|key| key.public().to_string() != *owner) {
        let signer = new.signer.as_deref().unwrap_or("no one");
        return Err(Error::Declined(format!(
            "the instance's policy is signed by {owner}, and this one by {signer}; sign it with \
             that key, or give that key with --key"
        )));
    }
    Ok(())
}
