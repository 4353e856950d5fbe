//! Encodes MP4 files with ffmpeg, and validates them without it.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use miette::{IntoDiagnostic, Result, ensure, miette};
use tokio::{io::AsyncWriteExt, process::Command};

use crate::{diagnostics::sanitize_line, model::Size};

/// Applies to writing each frame, and then to waiting for ffmpeg to exit.
const ENCODE_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub(crate) enum EncodeError {
    #[error("ffmpeg failed: {0}")]
    Failed(String),
    #[error("ffmpeg timed out and was killed")]
    TimedOut,
}

#[derive(Debug, Clone)]
pub(crate) struct Ffmpeg(PathBuf);

impl Ffmpeg {
    pub(crate) fn find_executable() -> Result<Self> {
        let help = "install it, as with `apt install ffmpeg` or `brew install ffmpeg`, or omit --record";
        which::which("ffmpeg")
            .map(Self)
            .map_err(|_| miette!(help = help, "--record needs ffmpeg, which is not on the PATH"))
    }

    /// Encodes the JPEG `frames` as a video at `output_path`, with `frame_rate` frames per second.
    pub(crate) async fn encode_video(
        &self,
        frames: &[&[u8]],
        frame_rate: u32,
        size: Size,
        output_path: &Path,
    ) -> Result<(), EncodeError> {
        // Video players require an even width and height.
        let (width, height) = (size.width.next_multiple_of(2), size.height.next_multiple_of(2));
        let video_filter = format!(
            "scale='min({width},iw)':'min({height},ih)':force_original_aspect_ratio=decrease:out_range=tv,\
             pad={width}:{height}:0:0:white,format=yuv420p"
        );
        let to_encode_error = |error: std::io::Error| EncodeError::Failed(error.to_string());
        let mut child = Command::new(&self.0)
            .args(["-loglevel", "error", "-f", "image2pipe", "-c:v", "mjpeg", "-framerate", &frame_rate.to_string()])
            .args([
                "-i",
                "pipe:0",
                "-vf",
                &video_filter,
                "-preset",
                "ultrafast",
                "-b:v",
                "2M",
                "-movflags",
                "+faststart",
                "-f",
                "mp4",
                "-y",
            ])
            .arg(output_path)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(to_encode_error)?;
        let mut stdin = child.stdin.take().expect("stdin is piped");
        for frame in frames {
            // If ffmpeg has exited, its stderr contains the reason.
            if tokio::time::timeout(ENCODE_TIMEOUT, stdin.write_all(frame))
                .await
                .or(Err(EncodeError::TimedOut))?
                .is_err()
            {
                break;
            }
        }
        drop(stdin);
        let output =
            tokio::time::timeout(ENCODE_TIMEOUT, child.wait_with_output()).await.or(Err(EncodeError::TimedOut))?;
        let output = output.map_err(to_encode_error)?;
        let format_failure =
            || format!("{}, {}", output.status, sanitize_line(String::from_utf8_lossy(&output.stderr).trim()));
        if output.status.success() { Ok(()) } else { Err(EncodeError::Failed(format_failure())) }
    }
}

/// Checks that the top-level boxes fill the file exactly, and include both media data (`mdat`) and index (`moov`).
pub(crate) fn validate_mp4(mut remaining: &[u8]) -> Result<()> {
    ensure!(!remaining.is_empty(), "it is empty");
    ensure!(remaining.len() < 8 || &remaining[4..8] == b"ftyp", "it is not an MP4 file");
    let build_truncated_error = || miette!("it is truncated");
    let mut box_types = Vec::new();
    while !remaining.is_empty() {
        let ([length @ .., a, b, c, d], body) = remaining.split_first_chunk::<8>().ok_or_else(build_truncated_error)?;
        let length = match u32::from_be_bytes(*length) {
            1 => usize::try_from(u64::from_be_bytes(*body.first_chunk().ok_or_else(build_truncated_error)?))
                .into_diagnostic()?,
            length => length as usize,
        };
        // A writer leaves the length as 0 until it has finished.
        ensure!(length >= 8, "it was never finalized");
        remaining = remaining.get(length..).ok_or_else(build_truncated_error)?;
        box_types.extend((length > 8).then_some([*a, *b, *c, *d]));
    }
    ensure!(box_types.contains(b"moov") && box_types.contains(b"mdat"), "it is truncated");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn video_truncated_at_any_length_is_rejected() {
        let video = b"\0\0\0\x0cftypisom\0\0\0\x0amoovab\0\0\0\x08free\0\0\0\x01mdat\0\0\0\0\0\0\0\x13abc";
        validate_mp4(video).unwrap();
        (0..video.len()).for_each(|length| assert!(validate_mp4(&video[..length]).is_err(), "{length}"));
    }
}
