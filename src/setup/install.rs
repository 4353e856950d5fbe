//! Installs a pinned Chrome for Testing headless shell, so that a team renders identically.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use indicatif::ProgressBar;
use miette::{IntoDiagnostic, Result, WrapErr, bail, ensure, miette};
use ring::digest::{Context, SHA256};
use url::Url;
use zip::ZipArchive;

use crate::{
    browser::{Browser, BrowserCache, get_download_names},
    sys::{
        fs::{
            FileLock,
            files::{self, PathContext},
        },
        http,
    },
};

/// The build that Playwright 1.66 uses, so that its screenshots remain valid as baselines.
pub(crate) const PINNED_VERSION: &str = "161.0.8219.4";
pub(crate) const DEFAULT_MIRROR: &str = "https://storage.googleapis.com/chrome-for-testing-public";

/// The size limit for the archive, and separately for its extracted contents. A real one is about a tenth of this.
const MAX_BYTES: u64 = 2 << 30;
const MAX_FILES: usize = 10_000;
const READ_TIMEOUT: Duration = Duration::from_secs(60);

/// Four dot-separated numbers, which are safe to use in a path or a URL.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Version(String);

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_valid = text.split('.').count() == 4 && text.split('.').all(|part| part.parse::<u32>().is_ok());
        is_valid.then(|| Self(text.into())).ok_or_else(|| format!("expected a full version, such as {PINNED_VERSION}"))
    }
}

pub(crate) struct Installer<'a> {
    pub version: &'a Version,
    pub mirror: &'a Url,
    /// The expected SHA-256 of the archive, in hexadecimal.
    pub expected_sha256: Option<&'a str>,
    pub progress: &'a ProgressBar,
}

pub(crate) struct InstalledBrowser {
    pub executable: PathBuf,
    /// The archive's SHA-256, or `None` if the browser was already installed.
    pub sha256: Option<String>,
}

impl Installer<'_> {
    /// The browser becomes the default only after it has launched and reported the expected version.
    pub(crate) async fn install_browser(&self) -> Result<InstalledBrowser> {
        let Version(version) = self.version;
        let cache = BrowserCache::for_current_user()
            .ok_or_else(|| miette!("there is no home directory to install into; set HOME"))?;
        fs::create_dir_all(cache.root()).with_path("write", cache.root())?;
        let _install_lock = FileLock::acquire(&cache.root().join("lock"))?;
        let (install_directory, staging_directory) = (cache.version_directory(version), cache.root().join("partial"));
        let mut sha256 = None;
        if self.expected_sha256.is_some() || self.verify_version(&install_directory).await.is_err() {
            // Remove any staging directory left by an interrupted install.
            files::remove_directory(&staging_directory)?;
            let download_result = self.download_and_extract(&staging_directory).await;
            sha256 = Some(download_result.inspect_err(|_| drop(files::remove_directory(&staging_directory)))?);
            files::remove_directory(&install_directory)?;
            fs::rename(&staging_directory, &install_directory).with_path("write", &install_directory)?;
        }
        cache.select_version(version)?;
        Ok(InstalledBrowser { executable: BrowserCache::get_executable_path(&install_directory), sha256 })
    }

    async fn download_and_extract(&self, directory: &Path) -> Result<String> {
        let (platform, name) = get_download_names().ok_or_else(|| {
            miette!(help = "install Chromium with the system's package manager", "there is no build for this machine")
        })?;
        let mut url = self.mirror.clone();
        url.set_path(&format!("{}/{}/{platform}/{name}.zip", url.path().trim_end_matches('/'), self.version.0));
        let display_url = http::redact_url(&url);
        fs::create_dir_all(directory).with_path("write", directory)?;
        let mut archive = tempfile::tempfile_in(directory).with_path("write", directory)?;
        let sha256 = self
            .download_archive(url, &mut archive)
            .await
            .wrap_err_with(|| format!("cannot download {display_url}"))?;
        if let Some(expected) = self.expected_sha256.filter(|expected| !expected.eq_ignore_ascii_case(&sha256)) {
            bail!("{display_url} has the SHA-256 {sha256}, not {expected}");
        }
        extract_archive(archive, directory).wrap_err_with(|| format!("cannot unpack {display_url}"))?;
        ensure!(
            BrowserCache::get_executable_path(directory).is_file(),
            "{display_url} does not contain {name}/chrome-headless-shell"
        );
        self.verify_version(directory).await?;
        Ok(sha256)
    }

    async fn download_archive(&self, url: Url, file: &mut File) -> Result<String> {
        let help = "use `--mirror` for another server, or set `RETAKE_BROWSER` to an installed browser";
        let client = http::create_web_client_builder().read_timeout(READ_TIMEOUT).build().into_diagnostic()?;
        let mut response = client.get(url).send().await.map_err(reqwest::Error::without_url).into_diagnostic()?;
        ensure!(response.status().is_success(), help = help, "the server responded with {}", response.status());
        let content_length = response.content_length();
        content_length.inspect(|length| self.progress.set_length(*length));
        let (mut digest, mut downloaded_bytes) = (Context::new(&SHA256), 0);
        while let Some(chunk) = response
            .chunk()
            .await
            .map_err(|_| miette!(help = "try again", "the download was interrupted after {downloaded_bytes} bytes"))?
        {
            downloaded_bytes += chunk.len() as u64;
            ensure!(
                downloaded_bytes.max(content_length.unwrap_or(0)) <= MAX_BYTES,
                "it is larger than the limit of {} GiB",
                MAX_BYTES >> 30
            );
            digest.update(&chunk);
            file.write_all(&chunk).into_diagnostic()?;
            self.progress.set_position(downloaded_bytes);
        }
        Ok(hex::encode(digest.finish()))
    }

    async fn verify_version(&self, directory: &Path) -> Result<()> {
        let browser = Browser::launch_from(&BrowserCache::get_executable_path(directory).to_string_lossy()).await?;
        browser.close().await;
        let (actual, expected) = (&browser.identity().version, &self.version.0);
        ensure!(
            actual == expected,
            help = format!("to use that version, run `retake browser install {actual}`"),
            "the archive contains version {actual}, not {expected}"
        );
        Ok(())
    }
}

/// Extracts only regular files, all inside `directory`. Reading each entry to its end verifies its CRC.
fn extract_archive(archive: File, directory: &Path) -> Result<()> {
    let mut archive = ZipArchive::new(io::BufReader::new(archive)).into_diagnostic()?;
    ensure!(archive.len() <= MAX_FILES, "it contains more than {MAX_FILES} files");
    let mut remaining_bytes = MAX_BYTES;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).into_diagnostic()?;
        let Some(name) = entry.enclosed_name().filter(|_| !entry.is_symlink()) else {
            bail!("its entry {} is a symbolic link, or has a path outside the directory", index + 1);
        };
        if entry.is_dir() {
            continue;
        }
        let declared_size = entry.size();
        remaining_bytes = remaining_bytes
            .checked_sub(declared_size)
            .ok_or_else(|| miette!("its extracted size exceeds {} GiB", MAX_BYTES >> 30))?;
        let path = directory.join(&name);
        let is_executable = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0)
            || path == BrowserCache::get_executable_path(directory);
        path.parent().map(fs::create_dir_all).transpose().with_path("write", &path)?;
        let mut file = File::create_new(&path).with_path("write", &path)?;
        let copied_bytes =
            io::copy(&mut entry.by_ref().take(declared_size + 1), &mut file).with_path("extract", &name)?;
        ensure!(copied_bytes == declared_size, "{} does not match the size declared in the archive", name.display());
        if is_executable {
            files::make_executable(&path)?;
        }
    }
    Ok(())
}
