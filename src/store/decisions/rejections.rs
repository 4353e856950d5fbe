//! Looks up earlier rejections for a new run. An identical capture or unused baseline remains rejected.

use miette::Result;

use super::{journal::Journal, subject::Subject};
use crate::{
    model::{Decision, Review, UnusedBaseline},
    store::{Store, transaction::StoreGuard},
};

impl Store {
    /// Loads each rejected subject and its review.
    pub(crate) fn load_rejections<C: FromIterator<(Subject, Review)>>(&self) -> Result<C> {
        let _guard = StoreGuard::acquire(&self.config)?;
        let records = Journal::read(&self.config)?.decisions.into_values();
        Ok(records.map(|record| (record.subject, record.review)).filter(|(_, review)| is_rejection(review)).collect())
    }

    /// Finds the committed baselines that no story uses. One whose removal was rejected has that review.
    pub fn find_unused_baselines(&self) -> Result<Vec<UnusedBaseline>> {
        let _guard = StoreGuard::acquire(&self.config)?;
        let mut unused_baselines = self.read_unused_baselines()?;
        if !unused_baselines.is_empty() {
            let journal = Journal::read(&self.config)?;
            for unused in &mut unused_baselines {
                let record = journal.find_record(&Subject::from_unused_baseline(unused));
                unused.review = record.map(|record| record.review.clone()).filter(is_rejection);
            }
        }
        Ok(unused_baselines)
    }
}

fn is_rejection(review: &Review) -> bool {
    review.decision == Decision::Rejected
}
