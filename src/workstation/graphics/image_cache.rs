//! An LRU cache of decoded images.

use std::sync::{Arc, Mutex, OnceLock};

use crate::{artifacts::ArtifactFile, compare::Image, sys::thread::lock_mutex};

/// A pixel takes at most four bytes.
const MAX_CACHED_PIXELS: u64 = 16 << 20;

/// One capture's baseline, actual and diff are retained at any size. Otherwise each pan would decode them again.
const MIN_CACHED_IMAGES: usize = 3;

type CacheEntry = Arc<OnceLock<Result<Arc<Image>, String>>>;

/// Decoded images, most recently used last. Concurrent requests for one file decode it only once.
#[derive(Default)]
pub(crate) struct ImageCache(Mutex<Vec<(ArtifactFile, CacheEntry)>>);

impl ImageCache {
    pub(crate) fn get_or_decode(&self, file: &ArtifactFile) -> Result<Arc<Image>, String> {
        self.get_or_insert_entry(file).get_or_init(|| file.decode_image().map(Arc::new)).clone()
    }

    fn get_or_insert_entry(&self, file: &ArtifactFile) -> CacheEntry {
        let mut entries = lock_mutex(&self.0);
        // Retry failed entries, since a rerun may have restored the file.
        entries.retain(|(_, entry)| !matches!(entry.get(), Some(Err(_))));
        let existing = entries.iter().position(|(key, _)| key == file).map(|index| entries.remove(index).1);
        let entry = existing.unwrap_or_default();
        entries.push((file.clone(), entry.clone()));
        let count_pixels = |entry: &CacheEntry| {
            entry.get().and_then(|image| image.as_ref().ok()).map_or(0, |image| image.size().area())
        };
        while entries.len() > MIN_CACHED_IMAGES
            && entries.iter().map(|(_, entry)| count_pixels(entry)).sum::<u64>() > MAX_CACHED_PIXELS
        {
            entries.remove(0);
        }
        entry
    }
}
