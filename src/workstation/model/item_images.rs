//! Selects the images and the aria snapshots that are shown for a review item.

use crate::{
    artifacts::ArtifactFile,
    model::{Region, Size},
    review::ReviewItem,
};

/// The viewport assumed for an item that has none, such as an unused baseline.
const DEFAULT_VIEWPORT: Size = Size { width: 1280, height: 800 };

/// The baseline and actual aria snapshots.
pub(crate) type AriaPair = [Option<ArtifactFile>; 2];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ImageKind {
    Baseline,
    Actual,
    Diff,
    Failure,
}

impl ImageKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Baseline => "Baseline",
            Self::Actual => "Actual",
            Self::Diff => "Diff",
            Self::Failure => "The page when it failed",
        }
    }
}

/// An item's images. There is at least one.
#[derive(Debug)]
pub(crate) struct ItemImages<'a> {
    pub files: Vec<(ImageKind, &'a ArtifactFile)>,
    /// The size that contains all of the images, if known from a comparison.
    pub canvas_size: Option<Size>,
    pub viewport: Size,
    pub regions: &'a [Region],
}

impl<'a> ItemImages<'a> {
    /// An item that has a diff shows its baseline, actual and diff. Any other shows at most one image.
    pub(crate) fn from_review_item(item: &'a ReviewItem) -> Option<Self> {
        let baseline = item.baseline.as_ref().map(|files| (ImageKind::Baseline, &files.image));
        let actual = item.actual.as_ref().map(|files| (ImageKind::Actual, &files.image));
        let failure = item.failure_image.as_ref().map(|file| (ImageKind::Failure, file));
        let files = match &item.diff {
            Some(diff) => baseline.into_iter().chain(actual).chain([(ImageKind::Diff, diff)]).collect(),
            None => vec![actual.or(failure).or(baseline)?],
        };
        let difference = item.change.as_ref().map(|change| &change.difference);
        Some(Self {
            files,
            canvas_size: difference.map(|difference| difference.canvas_size()),
            viewport: item.viewport.unwrap_or(DEFAULT_VIEWPORT),
            regions: difference.map_or(&[], |difference| &difference.regions),
        })
    }

    pub(crate) fn get_file(&self, kind: ImageKind) -> Option<&'a ArtifactFile> {
        self.files.iter().find(|(file_kind, _)| *file_kind == kind).map(|(_, file)| *file)
    }

    /// The baseline and actual images, in that order.
    pub(crate) fn get_pair(&self) -> Option<[ArtifactFile; 2]> {
        Some([self.get_file(ImageKind::Baseline)?.clone(), self.get_file(ImageKind::Actual)?.clone()])
    }
}

/// Returns `None` unless `item` is a capture. If it has no baseline files, both sides are the actual's snapshot.
pub(crate) fn get_aria_pair(item: &ReviewItem) -> Option<AriaPair> {
    let actual = item.actual.as_ref()?;
    Some([item.baseline.as_ref().unwrap_or(actual).aria.clone(), actual.aria.clone()])
}
