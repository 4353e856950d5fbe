//! Compares a real project's baselines before and after a commit.

use std::{fs, process::Command};

use super::get_corpus_path;

fn assert_exit_code_for_all_pairs(directory: &str, expected_code: i32) {
    let files =
        fs::read_dir(get_corpus_path(directory)).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    let pairs: Vec<String> = files.filter_map(|file| Some(file.strip_suffix(".before.png")?.to_owned())).collect();
    assert!(!pairs.is_empty(), "{directory} has no pairs");
    for pair in pairs {
        let images = ["before", "after"].map(|side| format!("{pair}.{side}.png"));
        let output = Command::new(env!("CARGO_BIN_EXE_retake")).arg("diff").args(images).output().unwrap();
        assert_eq!(output.status.code(), Some(expected_code), "{pair}: {}", String::from_utf8_lossy(&output.stdout));
    }
}

#[test]
fn rasterization_noise_passes() {
    assert_exit_code_for_all_pairs("pairs/noise", 0);
}

#[test]
fn visible_changes_are_detected() {
    assert_exit_code_for_all_pairs("pairs/changed", 1);
}
