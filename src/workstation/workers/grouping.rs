//! The worker thread that computes a signature from pixels for captures that cannot be grouped by their causes.

use std::{collections::HashMap, sync::mpsc, thread};

use crate::{
    artifacts::ArtifactFile,
    model::Difference,
    store::Subject,
    workstation::model::{ChangeSignature, ItemId},
};

/// The number of image pairs whose signature is cached. The cache makes reruns cheap, and the limit bounds memory.
const CACHE_CAPACITY: usize = 20_000;

#[derive(Debug)]
pub(crate) struct GroupingJob {
    pub id: ItemId,
    pub subject: Subject,
    /// The baseline and actual images.
    pub image_pair: [ArtifactFile; 2],
    pub difference: Difference,
}

/// The thread exits when `on_result` returns false, which means that the receiver was dropped.
pub(crate) fn spawn_grouping_worker(
    on_result: impl Fn(Box<GroupingJob>, ChangeSignature) -> bool + Send + 'static,
) -> mpsc::Sender<Box<GroupingJob>> {
    let (sender, receiver) = mpsc::channel::<Box<GroupingJob>>();
    thread::spawn(move || {
        let mut cache = HashMap::new();
        for job in receiver {
            let key = job.image_pair.each_ref().map(|file| file.expected_hash);
            let signature = cache.get(&key).copied().or_else(|| {
                let signature = ChangeSignature::from_pixels(
                    &job.image_pair[0].decode_image().ok()?,
                    &job.image_pair[1].decode_image().ok()?,
                    &job.difference,
                );
                if cache.len() == CACHE_CAPACITY {
                    cache.clear();
                }
                cache.insert(key, signature);
                Some(signature)
            });
            if !on_result(job, signature.unwrap_or(ChangeSignature::Ungrouped)) {
                break;
            }
        }
    });
    sender
}
