//! Paths to the fields of a JSON body, such as `items[].name`, and the patterns that ignore them.
//!
//! The root is the empty path. `[]` matches every element of an array, and `*` every key that is
//! data. A backslash escapes these characters in a literal key.

pub(crate) const ANY_ELEMENT: &str = "[]";
const ANY_KEY: &str = "*";

/// Appends `key` to `path`, or the `*` wildcard if `key` is `None`.
pub(crate) fn push_key(path: &mut String, key: Option<&str>) {
    if !path.is_empty() {
        path.push('.');
    }
    match key {
        None => path.push_str(ANY_KEY),
        Some("") => path.push_str("\"\""),
        Some(key) => {
            for c in key.chars() {
                path.extend(matches!(c, '\\' | '.' | '[' | '*' | '"').then_some('\\'));
                path.push(c);
            }
        }
    }
}

/// The kind of a path segment: `[]`, `*` or a literal key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SegmentKind {
    Element,
    AnyKey,
    Key,
}

/// Returns the byte offsets of the unescaped `.` and `[` separators in `path`.
fn find_separators(path: &str) -> impl Iterator<Item = usize> {
    let mut is_escaped = false;
    path.bytes().enumerate().filter_map(move |(offset, byte)| {
        let is_separator = !is_escaped && matches!(byte, b'.' | b'[');
        is_escaped = !is_escaped && byte == b'\\';
        is_separator.then_some(offset)
    })
}

/// Returns the parent of `path` and the kind of its last segment, or `None` for the root.
pub(crate) fn split_parent(path: &str) -> Option<(&str, SegmentKind)> {
    let (parent, last_segment) = path.split_at(find_separators(path).last().unwrap_or(0));
    match last_segment.strip_prefix('.').unwrap_or(last_segment) {
        "" => None,
        ANY_ELEMENT => Some((parent, SegmentKind::Element)),
        ANY_KEY => Some((parent, SegmentKind::AnyKey)),
        _ => Some((parent, SegmentKind::Key)),
    }
}

/// Returns the keys in `path`, without its `[]` segments.
fn split_keys(path: &str) -> Vec<&str> {
    let mut start = 0;
    let segments = find_separators(path).chain([path.len()]).map(|end| &path[std::mem::replace(&mut start, end)..end]);
    segments
        .map(|segment| segment.strip_prefix('.').unwrap_or(segment))
        .filter(|key| !["", ANY_ELEMENT].contains(key))
        .collect()
}

/// Whether one of the `ignoreFields` patterns matches `path` or one of its ancestors.
pub(crate) fn is_ignored(path: &str, patterns: &[String]) -> bool {
    let path = split_keys(path);
    patterns.iter().any(|pattern| match split_keys(pattern).as_slice() {
        [] => false,
        [name] if name == pattern && *name != ANY_KEY => path.contains(name),
        pattern_keys => {
            pattern_keys.len() <= path.len()
                && pattern_keys.iter().zip(&path).all(|(pattern_key, key)| [*key, ANY_KEY].contains(pattern_key))
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn name_patterns_match_at_any_depth_and_path_patterns_from_the_root() {
        let patterns = ["debug", "meta.took", "items[].etag", "links.*.href"].map(String::from);
        for path in ["debug", "[].a.debug[].x", "meta.took", "items[].etag", "links.self.href"] {
            assert!(is_ignored(path, &patterns), "{path}");
        }
        for path in ["", "debugger", "meta", "a.meta.took", "etag", "links.self", r"meta\.took"] {
            assert!(!is_ignored(path, &patterns), "{path}");
        }
    }

    proptest! {
        #![proptest_config(crate::model::build_proptest_config(1))]

        #[test]
        fn any_key_is_escaped_as_a_single_segment(keys in prop::collection::vec(r#"[a.*\[\]\\"é]{0,4}"#, 1..4)) {
            let mut path = String::new();
            for key in &keys {
                let parent_path = path.clone();
                push_key(&mut path, Some(key));
                prop_assert_eq!(split_parent(&path), Some((parent_path.as_str(), SegmentKind::Key)));
            }
        }
    }
}
