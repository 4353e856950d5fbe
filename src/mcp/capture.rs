//! Formats a capture for an agent: its causes as text, and its images cropped to the changed regions.

use base64::prelude::{BASE64_STANDARD, Engine};
use miette::{Result, miette};
use rmcp::model::ContentBlock;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{
    artifacts::Artifact,
    check::CheckResult,
    compare::Image,
    model::{ActionResult, Outcome, Region, Size, Status},
    sys::fs::files,
};

/// Pixels of context around a changed region.
const CROP_MARGIN_PX: u32 = 48;
/// Models downscale a larger image, which makes its text unreadable.
const MAX_SIDE_PX: u32 = 1568;

/// Selects a capture by the fields of its finding.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CaptureArguments {
    /// The story's file name.
    story: Option<String>,
    action: Option<String>,
    breakpoint: Option<String>,
    /// 2 for the action's second use in the story, and so on.
    occurrence: Option<u32>,
    /// Crops to the region with this zero-based index in the capture's `regions`, instead of to all of them.
    region: Option<usize>,
}

impl CaptureArguments {
    fn matches(&self, action: &ActionResult) -> bool {
        let case_id = &action.case_id;
        self.story
            .as_ref()
            .is_none_or(|story| [case_id.story.as_str(), &case_id.story.file_name()].contains(&story.as_str()))
            && self.action.as_ref().is_none_or(|name| name == case_id.action.as_str())
            && self.breakpoint.as_ref().is_none_or(|name| name == case_id.variant.as_str())
            && self.occurrence.is_none_or(|occurrence| occurrence == case_id.occurrence)
    }
}

pub(crate) fn render_capture(check_result: &CheckResult, arguments: &CaptureArguments) -> Result<Vec<ContentBlock>> {
    let actions = check_result.run.iter().flat_map(|run| run.actions());
    let mut candidates: Vec<_> =
        actions.filter(|action| matches!(action.status(), Status::Changed | Status::Failed | Status::New)).collect();
    candidates.sort_by_key(|action| (action.status() != Status::Changed, &action.case_id));
    let action =
        candidates.iter().find(|action| arguments.matches(action)).ok_or_else(|| match candidates.as_slice() {
            [] => miette!("the last check has no changed, new or failed capture"),
            others => {
                let case_ids: Vec<_> = others.iter().map(|action| action.case_id.to_string()).collect();
                miette!("no such capture changed in the last check; these did: {}", case_ids.join(", "))
            }
        })?;

    let mut metadata = json!(action.case_id);
    metadata["status"] = json!(action.status());
    let mut crop = None;
    let artifacts: &[_] = match (&action.outcome, action.capture().and_then(|capture| capture.change())) {
        (Outcome::Failed(failure), _) => {
            metadata["failure"] = json!(failure);
            &[("the page at the time of failure", Artifact::Failure)]
        }
        (_, Some(change)) => {
            let regions = &change.difference.regions;
            crop = compute_crop_region(regions, arguments.region)?;
            (metadata["causes"], metadata["regions"], metadata["crop"]) =
                (json!(change.causes), json!(regions), json!(crop));
            &[("baseline", Artifact::Baseline), ("actual", Artifact::Actual), ("diff", Artifact::Diff)]
        }
        (_, None) => &[("actual, which has no baseline", Artifact::Actual)],
    };
    let mut content = vec![ContentBlock::text(format!("{metadata:#}"))];
    for (label, artifact) in artifacts {
        let path = check_result.captures.artifact_path(&action.case_id, *artifact);
        let Some(png) = files::ignore_not_found(files::read_bytes(&path, files::MAX_DATA_BYTES))? else { continue };
        let image = Image::decode_png(&png).map_err(|error| miette!("cannot read {}: {error}", path.display()))?;
        match crop_image(&image, crop.unwrap_or(Region::from_size(image.size()))) {
            Some(cropped_image) => content.extend([
                ContentBlock::text(*label),
                ContentBlock::image(BASE64_STANDARD.encode(cropped_image.encode_png()), "image/png"),
            ]),
            None => content.push(ContentBlock::text(format!("this region is outside the {label} image"))),
        }
    }
    Ok(content)
}

/// Returns the crop area: the region at `region_index`, or else the first and all others that fit in `MAX_SIDE_PX`.
fn compute_crop_region(regions: &[Region], region_index: Option<usize>) -> Result<Option<Region>> {
    let regions = match region_index {
        Some(index) => {
            std::slice::from_ref(regions.get(index).ok_or_else(|| miette!("the capture has no region {index}"))?)
        }
        None => regions,
    };
    let merge_regions = |merged: Region, next| {
        Some(merged.union(next)).filter(|combined| combined.width.max(combined.height) <= MAX_SIDE_PX).unwrap_or(merged)
    };
    Ok(regions.iter().map(|region| region.expand_by(CROP_MARGIN_PX)).reduce(merge_regions))
}

fn crop_image(image: &Image, region: Region) -> Option<Image> {
    let Region { x, y, width, height } = region.intersection(Region::from_size(image.size()))?;
    let size = Size { width: width.min(2 * MAX_SIDE_PX), height: height.min(MAX_SIDE_PX) };
    Some(Image::from_fn(size, |offset_x, offset_y| image.pixel(x + offset_x, y + offset_y)))
}
