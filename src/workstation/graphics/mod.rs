//! Converts image files to terminal graphics. All of this work runs off the UI task.

mod encode;
mod image_cache;
mod render_request;
mod scale;

pub(crate) use self::{
    encode::{ColorDepth, Graphics, Placement, Protocol, TerminalImage, compute_brightness},
    image_cache::ImageCache,
    render_request::{Layers, Outline, RenderRequest},
};
