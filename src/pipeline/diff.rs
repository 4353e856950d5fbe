//! Compares two PNG files by the same rule as a run.

use std::path::Path;

use miette::{Result, WrapErr, bail};

use crate::{
    compare::{self, Comparison, Image},
    model::Thresholds,
    report::DiffReport,
    sys::fs::{
        files::{self, PathContext},
        paths::is_same_file,
    },
};

/// If the images differ and `output_path` is set, writes the diff image there.
pub(crate) fn diff_image_files(
    baseline_path: &Path,
    actual_path: &Path,
    output_path: Option<&Path>,
) -> Result<DiffReport> {
    if let Some(output_path) = output_path
        && (is_same_file(output_path, baseline_path) || is_same_file(output_path, actual_path))
    {
        bail!(help = "pass a different path to --out", "{} is one of the images to compare", output_path.display());
    }
    // Run every stage in the thread pool, so that none waits for this thread to be rescheduled.
    let (size, comparison) = rayon::scope(|_| -> Result<_> {
        let (baseline, actual) = rayon::join(|| load_image(baseline_path), || load_image(actual_path));
        let (baseline, actual) = (baseline?, actual?);
        Ok((actual.size(), compare::compare_images(&baseline, &actual, Thresholds::default())))
    })?;
    match comparison {
        Comparison::Same(metrics) => Ok(DiffReport::from_metrics(metrics, size)),
        Comparison::Changed { difference, overlay } => {
            if let Some(output_path) = output_path {
                // Not an atomic rename, because `output_path` may be a pipe or a device.
                files::create_file(output_path, &overlay.encode_png(), false).with_path("write", output_path)?;
            }
            Ok(DiffReport::from_difference(difference))
        }
    }
}

fn load_image(path: &Path) -> Result<Image> {
    let bytes = files::read_bytes(path, files::MAX_DATA_BYTES)?;
    Image::decode_png(&bytes).wrap_err_with(|| format!("cannot read {}", path.display()))
}
