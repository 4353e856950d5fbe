//! `retake browser install`, against a mirror on loopback.

use std::io::{Cursor, Write};

use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use crate::support::{CommandOutput, Project, SMALL_BREAKPOINT, TestServer};
use retake::browser::{find_executable, get_download_names};

fn build_archive(add_entries: impl FnOnce(&mut ZipWriter<Cursor<Vec<u8>>>, SimpleFileOptions)) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    add_entries(&mut zip, SimpleFileOptions::default().compression_method(CompressionMethod::Stored));
    zip.finish().unwrap().into_inner()
}

fn build_single_file_archive(name: &str, text: &str) -> Vec<u8> {
    build_archive(|zip, options| {
        zip.start_file(name, options).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    })
}

/// A mirror, and a project whose `cache` directory is `XDG_CACHE_HOME`.
struct InstallFixture {
    mirror: TestServer,
    project: Project,
    /// The version of the machine's browser, with which the project's baseline was recorded.
    version: String,
    /// The path of the executable in an archive.
    executable_path: String,
    /// Its browser is a script that creates the file `used` and then runs the machine's browser.
    valid_archive: Vec<u8>,
}

impl InstallFixture {
    fn new() -> Self {
        let project = Project::from_cache("browser-install", || {
            let project = Project::with_static_site(SMALL_BREAKPOINT);
            project.write_page("home", "<h1>Home</h1>").run_ci();
            project
        });
        let version = project.read_results().0["environment"]["browserVersion"].as_str().unwrap().to_owned();
        let executable_path = format!("{}/chrome-headless-shell", get_download_names().unwrap().1);
        let script = format!(
            "#!/bin/sh\ntouch '{}'\nexec '{}' \"$@\"\n",
            project.resolve_path("used").display(),
            find_executable(false).unwrap().display()
        );
        let valid_archive = build_single_file_archive(&executable_path, &script);
        Self { mirror: TestServer::start(), project, version, executable_path, valid_archive }
    }

    fn serve_archive(&self, version: &str, archive: &[u8]) -> &Self {
        self.mirror.serve_content(&format_download_path(version), "application/zip", archive);
        self
    }

    fn run_retake(&self, args: &[&str]) -> CommandOutput {
        let mut command = self.project.build_command(args);
        command
            .env("XDG_CACHE_HOME", self.project.resolve_path("cache"))
            .env_remove("RETAKE_BROWSER")
            .env("NO_PROXY", "127.0.0.1");
        CommandOutput::from_command(command.env("RETAKE_BROWSER_MIRROR", format!("{}/chrome/", self.mirror.url)))
    }

    fn install_browser(&self, args: &[&str]) -> CommandOutput {
        self.run_retake(&[&["browser", "install"], args].concat())
    }

    #[track_caller]
    fn assert_install_fails(&self, args: &[&str], expected_message: &str) {
        self.install_browser(args).assert_exit_code(2).assert_output_contains(expected_message);
        assert_eq!(self.project.list_files("cache/retake"), ["browsers/lock"], "{expected_message}");
    }
}

fn format_download_path(version: &str) -> String {
    let (platform, archive_name) = get_download_names().unwrap();
    format!("/chrome/{version}/{platform}/{archive_name}.zip")
}

#[test]
fn a_failed_download_installs_nothing() {
    let fixture = InstallFixture::new();
    fixture.assert_install_fails(&[&fixture.version], "404");
    let (path, archive) = (format_download_path(&fixture.version), &fixture.valid_archive);
    fixture.mirror.serve_response(&path, 200, &[("content-length", &archive.len().to_string())], &archive[..50]);
    fixture.assert_install_fails(&[&fixture.version], "was interrupted");
}

#[test]
fn an_invalid_archive_installs_nothing() {
    let fixture = InstallFixture::new();
    let executable_path = &fixture.executable_path;
    let mut corrupt_archive = fixture.valid_archive.clone();
    corrupt_archive[memchr::memmem::find(&fixture.valid_archive, b"touch").unwrap()] ^= 1;
    let symlink_archive = build_archive(|zip, options| zip.add_symlink(executable_path, "elsewhere", options).unwrap());
    for (archive, expected_message) in [
        (b"<html>Sign in</html>".to_vec(), "cannot unpack"),
        (corrupt_archive, "checksum"),
        (build_single_file_archive("../../escaped", "x"), "has a path outside the directory"),
        (symlink_archive, "is a symbolic link"),
        (build_single_file_archive("README", "x"), "does not contain"),
        (build_single_file_archive(executable_path, "#!/bin/sh\necho 'libnss3.so is missing' >&2"), "libnss3.so"),
    ] {
        fixture.serve_archive(&fixture.version, &archive).assert_install_fails(&[&fixture.version], expected_message);
    }
}

#[test]
fn a_wrong_hash_or_version_installs_nothing() {
    let fixture = InstallFixture::new();
    fixture.serve_archive(&fixture.version, &fixture.valid_archive).serve_archive("1.2.3.4", &fixture.valid_archive);
    fixture.assert_install_fails(&[&fixture.version, "--sha256", "00"], "SHA-256");
    fixture.assert_install_fails(&["1.2.3.4"], "not 1.2.3.4");
    fixture.assert_install_fails(&["../1.2"], "full version");
}

#[test]
fn a_valid_archive_replaces_a_partial_install_and_is_not_downloaded_again() {
    let fixture = InstallFixture::new();
    let InstallFixture { mirror, project, version, executable_path, valid_archive } = &fixture;
    fixture.serve_archive(version, valid_archive);
    project.write_file("cache/retake/browsers/partial/left-by-a-kill", "");
    let stdout = fixture.install_browser(&[version]).assert_exit_code(0).assert_output_contains("Installed").stdout;
    assert_eq!(
        project.list_files("cache/retake/browsers"),
        [&format!("{version}/{executable_path}"), "current", "lock"]
    );
    fixture.install_browser(&[version, "--sha256", stdout.split_whitespace().last().unwrap()]).assert_exit_code(0);
    let download_count = mirror.list_requested_paths().len();
    fixture.install_browser(&[version]).assert_exit_code(0).assert_output_contains("Already installed");
    assert_eq!(mirror.list_requested_paths().len(), download_count);
}

#[test]
fn the_installed_browser_is_the_default_even_after_a_failed_install() {
    let fixture = InstallFixture::new();
    fixture.serve_archive(&fixture.version, &fixture.valid_archive).serve_archive("1.2.3.4", &fixture.valid_archive);
    fixture.install_browser(&[&fixture.version]).assert_exit_code(0);
    fixture.install_browser(&["1.2.3.4"]).assert_exit_code(2);
    fixture.project.remove_file("used");
    fixture.run_retake(&["run", "--ci"]).assert_exit_code(0);
    assert!(fixture.project.has_path("used"));
    assert_eq!(fixture.project.read_results().format_statuses(), "home:pass");
}
