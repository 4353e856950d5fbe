//! Caches rendered images, and tracks which of them are on screen and which must be requested.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    artifacts::ArtifactFile,
    model::Size,
    workstation::{graphics::RenderRequest, workers::RenderResult},
};

const MAX_CACHED_SIZES: usize = 1024;
/// How long the previous capture's images stay visible while the next render. Shorter flickers; longer misleads.
const STALE_IMAGE_TIMEOUT: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct PaneImages {
    /// One per pane. They are replaced together, once all of the new ones are ready.
    displayed: Vec<Arc<RenderResult>>,
    /// Whether `displayed` belongs to the current pane layout.
    is_current: bool,
    /// When to clear `displayed`, if it belongs to another capture.
    stale_deadline: Option<Instant>,
    render_cache: HashMap<RenderRequest, Arc<RenderResult>>,
    /// The requests that were last sent to the render pool.
    requested: Vec<RenderRequest>,
    image_sizes: HashMap<ArtifactFile, Size>,
}

impl PaneImages {
    pub(crate) fn get_displayed(&self, pane_index: usize) -> Option<&RenderResult> {
        self.displayed.get(pane_index).map(Arc::as_ref)
    }

    pub(crate) fn is_current(&self) -> bool {
        self.is_current
    }

    pub(crate) fn stale_deadline(&self) -> Option<Instant> {
        self.stale_deadline
    }

    /// The size of `file`, if a render found that it differs from the assumed size.
    pub(crate) fn get_image_size(&self, file: &ArtifactFile) -> Option<Size> {
        self.image_sizes.get(file).copied()
    }

    /// Marks the displayed images as belonging to another capture.
    pub(crate) fn mark_stale(&mut self, now: Instant) {
        self.stale_deadline.get_or_insert(now + STALE_IMAGE_TIMEOUT);
    }

    pub(crate) fn insert_image(&mut self, request: RenderRequest, result: RenderResult) {
        if let RenderResult::SizeMismatch(size) = result {
            if self.image_sizes.len() == MAX_CACHED_SIZES {
                self.image_sizes.clear();
            }
            self.image_sizes.insert(request.layers.files()[0].clone(), size);
        } else {
            self.render_cache.insert(request, Arc::new(result));
        }
    }

    /// Clears failed renders so that they are retried, since a rerun may have restored their files.
    pub(crate) fn clear_failures(&mut self) {
        self.render_cache.retain(|_, result| !matches!(**result, RenderResult::Failed(_)));
    }

    /// Displays `visible_requests` if all of them are rendered, and evicts the images that neither list requests.
    /// Returns the requests that are not rendered yet, if they differ from those last returned.
    pub(crate) fn update_requests(
        &mut self,
        visible_requests: Vec<RenderRequest>,
        prefetch_requests: Vec<RenderRequest>,
        now: Instant,
    ) -> Option<Vec<RenderRequest>> {
        self.render_cache
            .retain(|request, _| visible_requests.contains(request) || prefetch_requests.contains(request));
        let visible_results: Option<Vec<_>> =
            visible_requests.iter().map(|request| self.render_cache.get(request).cloned()).collect();
        self.is_current = visible_results.is_some();
        if let Some(results) = visible_results {
            (self.displayed, self.stale_deadline) = (results, None);
        } else if self.stale_deadline.take_if(|deadline| *deadline <= now).is_some() {
            self.displayed.clear();
        }
        // Do not prefetch until the visible images are rendered.
        let mut missing_requests = Vec::new();
        for request in if self.is_current { prefetch_requests } else { visible_requests } {
            if !self.render_cache.contains_key(&request) && !missing_requests.contains(&request) {
                missing_requests.push(request);
            }
        }
        (missing_requests != self.requested).then(|| {
            self.requested.clone_from(&missing_requests);
            missing_requests
        })
    }
}
