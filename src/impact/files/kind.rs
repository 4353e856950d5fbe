//! Classifies files by name.

use std::path::Path;

use crate::sys::fs::files::TEMPORARY_PREFIX;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    /// Client or server code, including single-file components.
    Code,
    Style,
    Page,
    /// An image, font, audio or video file.
    Media,
    /// Any other file, which may be data that the app writes.
    Other,
}

impl FileKind {
    pub(crate) fn from_path(path: &Path) -> Self {
        match get_extension(path).as_str() {
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "vue" | "svelte" | "astro" | "mdx" | "py"
            | "rb" | "php" | "go" | "rs" | "java" | "kt" | "cs" | "ex" | "elm" => Self::Code,
            "css" | "scss" | "sass" | "less" | "styl" | "pcss" => Self::Style,
            "html" | "htm" => Self::Page,
            "png" | "jpg" | "jpeg" | "gif" | "webp" | "avif" | "svg" | "ico" | "woff" | "woff2" | "ttf" | "otf"
            | "mp3" | "mp4" | "webm" => Self::Media,
            _ => Self::Other,
        }
    }

    /// Whether a change can affect only a page's appearance, and not the state that a story produces.
    pub(crate) fn is_cosmetic(self) -> bool {
        matches!(self, Self::Style | Self::Media)
    }
}

pub(crate) fn get_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Whether `name` is an editor's or a tool's temporary file, a log or a database journal.
pub(crate) fn is_temporary_file(name: &str) -> bool {
    const PREFIXES: [&str; 7] = [".#", "._", ".~lock.", ".goutputstream-", ".fuse_hidden", ".nfs", TEMPORARY_PREFIX];
    const SUFFIXES: [&str; 17] = [
        "~",
        ".swp",
        ".swo",
        ".swn",
        ".swx",
        ".swpx",
        ".tmp",
        ".bak",
        ".orig",
        ".bck",
        ".kate-swp",
        ".crswap",
        ".vsctmp",
        ".log",
        ".pid",
        ".DS_Store",
        "nohup.out",
    ];
    const SUBSTRINGS: [&str; 3] = ["___jb_", ".timestamp-", ".sb-"];
    // Vim tests whether a directory is writable with the first unused name of 4913, 5036, 5159…
    let is_vim_probe = name.parse::<u16>().is_ok_and(|number| number >= 4913 && (number - 4913) % 123 == 0);
    let is_sed_copy = name.len() == 9 && name.starts_with("sed") && !name.contains('.');
    // Atomic writers append a process ID or a random number to `.tmp`.
    let is_numbered_copy = name.rsplit_once(".tmp").is_some_and(|(_, rest)| {
        rest.contains(|c: char| c.is_ascii_digit()) && rest.chars().all(|c| c.is_ascii_hexdigit() || ".-_".contains(c))
    });
    let is_journal = name.contains('.') && ["-journal", "-wal", "-shm"].iter().any(|suffix| name.ends_with(suffix));
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        || SUBSTRINGS.iter().any(|substring| name.contains(substring))
        || (name.starts_with('#') && name.ends_with('#'))
        || is_vim_probe
        || is_sed_copy
        || is_numbered_copy
        || is_journal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_temporary_files_but_not_similar_names() {
        for name in [
            ".a.css.swp",
            "a.css~",
            "4913",
            "#a.js#",
            ".#a.js",
            "a.js___jb_tmp___",
            "a.js.tmp.412.17",
            "sedAb3xYz",
            "dev.db-wal",
        ] {
            assert!(is_temporary_file(name), "{name}");
        }
        for name in
            ["a.css", "404", "page.tmpl", "a.tmp.js", "sedan.png", "travel-journal", "log.js", ".env", "_theme.scss"]
        {
            assert!(!is_temporary_file(name), "{name}");
        }
    }
}
