//! Which instances need a turn, for a store that shares them out among its followers.
//!
//! It only saves work. Two workers that serve one instance are still kept apart by its log.

use super::StoreError;
use whip_core::Text;
use whip_core::time::Millis;

/// An append makes an instance due. Times are lengths from now, by the store's own clock.
pub trait Agenda {
    /// Takes those that have been due for longest. Each is due again after `hold`.
    fn pick(&self, worker: &str, most: usize, hold: Millis) -> Result<Vec<Standing>, StoreError>;

    /// Extends the hold on those that are still the worker's, and says how they all stand.
    fn hold(
        &self,
        worker: &str,
        instances: &[&str],
        hold: Millis,
    ) -> Result<Vec<Standing>, StoreError>;

    /// Ends the worker's hold. The instance is due at once if it no longer stands as it was
    /// `served`, and otherwise after `wait`, or with none not until something happens.
    fn put_back(
        &self,
        worker: &str,
        served: &Standing,
        wait: Option<Millis>,
    ) -> Result<(), StoreError>;

    /// Notes whose children these are. If that is new, the parent is notified, since they may have
    /// moved before.
    fn adopt(&self, parent: &str, children: &[Text]) -> Result<(), StoreError>;

    /// Makes the parent due, if there is one.
    fn notify_parent(&self, child: &str) -> Result<(), StoreError>;
}

/// How much has happened to an instance.
#[derive(Debug, PartialEq, serde::Deserialize)]
pub struct Standing {
    pub instance: Text,
    /// The length of its log.
    pub sequence: u64,
    /// How often its children have made it due.
    pub notifications: u64,
}
