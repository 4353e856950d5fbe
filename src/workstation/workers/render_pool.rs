//! The thread pool that decodes, renders and encodes images. Each list of requests replaces the previous one.

use std::{
    collections::VecDeque,
    sync::{Arc, Condvar, Mutex},
    thread,
};

use crate::{
    compare::Image,
    model::Size,
    sys::thread::lock_mutex,
    workstation::graphics::{Graphics, ImageCache, RenderRequest, TerminalImage},
};

/// One per pane of a capture.
const THREAD_COUNT: usize = 3;

/// The result of a [`RenderRequest`].
pub(crate) enum RenderResult {
    /// The image, and each layer's color at the pixel cursor.
    Ready(TerminalImage, Vec<Option<[u8; 4]>>),
    /// The image's real size, which differs from `assumed_size`.
    SizeMismatch(Size),
    Failed(String),
}

#[derive(Default)]
struct RenderQueue {
    pending: VecDeque<RenderRequest>,
    in_progress: Vec<RenderRequest>,
    is_closed: bool,
}

#[derive(Default)]
struct SharedState {
    queue: Mutex<RenderQueue>,
    queue_changed: Condvar,
    image_cache: ImageCache,
}

impl SharedState {
    fn wait_for_request(&self) -> Option<RenderRequest> {
        let is_idle = |queue: &mut RenderQueue| queue.pending.is_empty() && !queue.is_closed;
        let mut queue = self.queue_changed.wait_while(lock_mutex(&self.queue), is_idle).ok()?;
        let request = queue.pending.pop_front()?;
        queue.in_progress.push(request.clone());
        Some(request)
    }
}

pub(crate) struct RenderPool(Arc<SharedState>);

impl RenderPool {
    pub(crate) fn start(
        graphics: Graphics,
        on_result: impl Fn(RenderRequest, RenderResult) + Clone + Send + 'static,
    ) -> Self {
        let shared = Arc::new(SharedState::default());
        for _ in 0..THREAD_COUNT {
            let (shared, on_result) = (shared.clone(), on_result.clone());
            thread::spawn(move || {
                while let Some(request) = shared.wait_for_request() {
                    let result =
                        process_request(&request, &shared.image_cache, graphics).unwrap_or_else(RenderResult::Failed);
                    lock_mutex(&shared.queue).in_progress.retain(|other| *other != request);
                    on_result(request, result);
                }
            });
        }
        Self(shared)
    }

    /// Replaces the queued requests with `requests`, which are in priority order. Requests in progress continue.
    pub(crate) fn set_requests(&self, requests: Vec<RenderRequest>) {
        let mut queue = lock_mutex(&self.0.queue);
        queue.pending = requests.into_iter().filter(|request| !queue.in_progress.contains(request)).collect();
        self.0.queue_changed.notify_all();
    }
}

impl Drop for RenderPool {
    fn drop(&mut self) {
        *lock_mutex(&self.0.queue) = RenderQueue { is_closed: true, ..RenderQueue::default() };
        self.0.queue_changed.notify_all();
    }
}

fn process_request(
    request: &RenderRequest,
    image_cache: &ImageCache,
    graphics: Graphics,
) -> Result<RenderResult, String> {
    let images =
        request.layers.files().iter().map(|file| image_cache.get_or_decode(file)).collect::<Result<Vec<_>, _>>()?;
    let images: Vec<&Image> = images.iter().map(Arc::as_ref).collect();
    let size = images[0].size();
    if request.assumed_size.is_some_and(|assumed_size| assumed_size != size) {
        return Ok(RenderResult::SizeMismatch(size));
    }
    let terminal_image = graphics
        .encode_image(&request.render_image(&images), request.pixels_per_cell)
        .map_err(|error| error.to_string())?;
    let colors = request.pixel_cursor.iter().flat_map(|&(x, y)| images.iter().map(move |image| image.get_pixel(x, y)));
    Ok(RenderResult::Ready(terminal_image, colors.collect()))
}
