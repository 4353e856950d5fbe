//! Implements `--record`: writes a video of each action, with its steps and pointer path alongside.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use image::{Rgb, RgbImage, codecs::jpeg::JpegEncoder};
use miette::{IntoDiagnostic, Result};
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{
    context::RunContext,
    redact::Redactor,
    step_log::{StepLog, StepRecord},
};
use crate::{
    artifacts::ReportLayout,
    browser::{FRAMES_PER_SECOND, Page, VideoFrame, screenshot_viewport},
    model::{ActionResult, CaseId, EncoderCleanup, Fingerprint, RecordingName, RecordingPhase, RecordingSession, Size},
    sys::{
        fs::files,
        video::{EncodeError, Ffmpeg},
    },
};

/// How long a video shows its last frame, so that the final state is visible.
const LAST_FRAME_DURATION: Duration = Duration::from_millis(500);

/// Records the videos of one job.
pub(crate) struct VideoRecorder<'a> {
    context: &'a Arc<RunContext>,
    ffmpeg: &'a Ffmpeg,
    /// The last JPEG frame of the previous segment.
    last_frame: Vec<u8>,
    active_segment: Option<VideoSegment>,
    encode_tasks: Vec<(VideoSegment, AbortOnDropHandle<Result<(), EncodeError>>)>,
}

/// One action's recording.
struct VideoSegment {
    action_index: usize,
    name: RecordingName,
    started_at: Instant,
    /// A PNG screenshot taken after each step.
    step_screenshots: Vec<Option<Vec<u8>>>,
}

impl<'a> VideoRecorder<'a> {
    /// Returns `None` unless the run records videos.
    pub(crate) async fn start(context: &'a Arc<RunContext>, page: &Page) -> Result<Option<Self>> {
        let Some(ffmpeg) = &context.request.video_encoder else { return Ok(None) };
        page.start_screencast().await.into_diagnostic()?;
        let Size { width, height } = page.setup().viewport();
        let encode_blank_frame = move |_: &RunContext| {
            let mut jpeg = Vec::new();
            let white_image = RgbImage::from_pixel(width, height, Rgb([255; 3]));
            JpegEncoder::new(&mut jpeg).encode_image(&white_image).into_diagnostic().map(|()| jpeg)
        };
        let last_frame = match page.take_frames().await.pop() {
            Some(frame) => frame.jpeg,
            None => context.run_blocking(encode_blank_frame).await?,
        };
        Ok(Some(Self { context, ffmpeg, last_frame, active_segment: None, encode_tasks: Vec::new() }))
    }

    /// Starts an action's recording. It overwrites `previous_name`, the recording from an earlier round, if any.
    pub(crate) fn start_segment(
        &mut self,
        action_index: usize,
        case_id: &CaseId,
        previous_name: Option<RecordingName>,
    ) -> Result<RecordingName> {
        static NEXT_SEQUENCE_NUMBER: AtomicU32 = AtomicU32::new(1);
        let name = previous_name.unwrap_or_else(|| {
            RecordingName::new(
                &case_id.cell_id(),
                std::process::id(),
                NEXT_SEQUENCE_NUMBER.fetch_add(1, Ordering::Relaxed),
            )
        });
        let report = &self.context.request.report;
        files::remove_directory(&report.recording_directory(&name))?;
        let session = RecordingSession {
            cell_id: case_id.cell_id(),
            phase: RecordingPhase::Recording,
            cleanup: EncoderCleanup::NotNeeded,
            video_hash: None,
            message: None,
        };
        write_json(&report.session_path(&name), &json!(session))?;
        self.active_segment = Some(VideoSegment {
            action_index,
            name: name.clone(),
            started_at: Instant::now(),
            step_screenshots: Vec::new(),
        });
        Ok(name)
    }

    pub(crate) async fn take_step_screenshot(&mut self, page: &Page) {
        if let Some(segment) = &mut self.active_segment {
            segment.step_screenshots.push(screenshot_viewport(page).await.ok());
        }
    }

    /// Ends the action's recording. Its video is encoded in the background while the story continues.
    pub(crate) async fn finish_segment(&mut self, page: &Page) {
        let Some(segment) = self.active_segment.take() else { return };
        let mut frames = vec![VideoFrame { captured_at: segment.started_at, jpeg: self.last_frame.clone() }];
        frames.extend(page.take_frames().await);
        self.last_frame.clone_from(&frames[frames.len() - 1].jpeg);
        let (ffmpeg, size, end_time) =
            (self.ffmpeg.clone(), page.setup().viewport(), Instant::now() + LAST_FRAME_DURATION);
        let video_path = self.context.request.report.video_path(&segment.name);
        let encode_video = async move {
            ffmpeg.encode_video(&resample_frames(&frames, end_time), FRAMES_PER_SECOND, size, &video_path).await
        };
        self.encode_tasks.push((segment, AbortOnDropHandle::new(tokio::spawn(encode_video))));
    }

    /// Awaits the encoders and writes each video's metadata, which needs all of the story's secrets to be known.
    pub(crate) async fn finish_recordings(
        self,
        results: &[ActionResult],
        step_log: &StepLog,
        redactor: &Redactor,
    ) -> Result<()> {
        for (segment, encode_task) in self.encode_tasks {
            let encode_result = encode_task.await.into_diagnostic()?;
            let (result, records) =
                (results[segment.action_index].clone(), step_log.get_action_records(segment.action_index).to_vec());
            let redactor = redactor.clone();
            let write_metadata = move |context: &RunContext| {
                segment.write_metadata(&context.request.report, &result, &records, &redactor, encode_result)
            };
            self.context.run_blocking(write_metadata).await?;
        }
        Ok(())
    }
}

/// Resamples `frames` to `FRAMES_PER_SECOND`: returns the frame visible at each tick before `end_time`.
fn resample_frames(frames: &[VideoFrame], end_time: Instant) -> Vec<&[u8]> {
    let frame_interval = Duration::from_secs(1) / FRAMES_PER_SECOND;
    let ticks = std::iter::successors(frames.first().map(|first_frame| first_frame.captured_at), |time| {
        Some(*time + frame_interval)
    });
    let frame_index_at = |time: Instant| frames.partition_point(|frame| frame.captured_at <= time).saturating_sub(1);
    ticks.take_while(|time| *time < end_time).map(|time| frames[frame_index_at(time)].jpeg.as_slice()).collect()
}

impl VideoSegment {
    fn write_metadata(
        &self,
        report: &ReportLayout,
        result: &ActionResult,
        records: &[StepRecord],
        redactor: &Redactor,
        encode_result: Result<(), EncodeError>,
    ) -> Result<()> {
        let (directory, cell_id) = (report.recording_directory(&self.name), result.case_id.cell_id());
        let elapsed_ms =
            |time: jiff::Timestamp| time.duration_since(result.time_range.started).as_millis().max(0) as u64;
        let (mut steps, mut cursor_points) = (Vec::new(), Vec::new());
        for (step_number, (record, screenshot)) in (1..).zip(records.iter().zip(&self.step_screenshots)) {
            let step_name = format!("turn-{step_number:05}");
            let (start_ms, end_ms) = (elapsed_ms(record.time_range.started), elapsed_ms(record.time_range.finished));
            let step_json = json!({
                "turn": step_name, "start_ms": start_ms, "end_ms": end_ms,
                "driver_route": record.input_record.route,
                "title": redactor.redact_text(&record.title), "step": redactor.redact_json(record.step.clone()),
                "error": record.error.as_deref().map(|error| redactor.redact_text(error)),
            });
            write_json(&directory.join(&step_name).join("action.json"), &step_json)?;
            screenshot
                .as_ref()
                .map(|png| files::write_atomic(&directory.join(&step_name).join("screenshot.png"), png))
                .transpose()?;
            let pointer_path = record.input_record.pointer_path.iter();
            cursor_points.extend(
                pointer_path.map(|point| json!({ "turn": step_name, "t_ms": end_ms, "x": point.x, "y": point.y })),
            );
            steps.push(step_json);
        }
        let trajectory = json!({ "cell_id": cell_id, "viewport": result.viewport, "turns": steps });
        write_json(&report.trajectory_path(&self.name), &trajectory)?;
        files::write_atomic(&directory.join("cursor.jsonl"), files::to_json_lines(&cursor_points).as_bytes())?;

        let cleanup = if matches!(encode_result, Err(EncodeError::TimedOut)) {
            EncoderCleanup::Forced
        } else {
            EncoderCleanup::Clean
        };
        let video_bytes = encode_result.map_err(|error| error.to_string()).and_then(|()| {
            files::read_bytes(&report.video_path(&self.name), files::MAX_DATA_BYTES).map_err(|error| error.to_string())
        });
        let phase = if video_bytes.is_ok() { RecordingPhase::Finalized } else { RecordingPhase::Failed };
        let video_hash = video_bytes.as_deref().ok().map(Fingerprint::from_bytes);
        let session = RecordingSession { cell_id, phase, cleanup, video_hash, message: video_bytes.err() };
        write_json(&report.session_path(&self.name), &json!(session))
    }
}

fn write_json(path: &Path, value: &Value) -> Result<()> {
    Ok(files::write_atomic(path, format!("{value:#}\n").as_bytes())?)
}
