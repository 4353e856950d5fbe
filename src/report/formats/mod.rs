//! Renders results as text: one file for each output format, and the details that several of them share.

mod details;
mod github;
mod html;
mod image_diff;
mod junit;
mod markdown;
mod summary;

pub(crate) use self::{
    details::{format_action_details, format_story_details},
    github::{append_job_summary, format_annotations},
    html::write_html,
    image_diff::DiffReport,
    junit::write_junit,
    summary::Summary,
};
