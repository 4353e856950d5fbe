//! The sources of the scripts in `assets/page`, and the expressions that call their functions.

use std::sync::LazyLock;

use serde_json::{Value, json};

/// The name of the isolated world.
pub(crate) const ISOLATED_WORLD: &str = "retake";

/// Classic scripts that share one scope, in an isolated world that the page cannot access.
const ISOLATED_SCRIPTS: &[&str] = &[
    include_str!("../../../assets/page/isolated/aria/snapshot.js"),
    include_str!("../../../assets/page/isolated/dom/occlusion.js"),
    include_str!("../../../assets/page/isolated/selector/css-match.js"),
    include_str!("../../../assets/page/isolated/selector/css-parse.js"),
    include_str!("../../../assets/page/isolated/dom/describe.js"),
    include_str!("../../../assets/page/isolated/dom/edges.js"),
    include_str!("../../../assets/page/isolated/capture/offscreen-frames.js"),
    include_str!("../../../assets/page/isolated/input/fields.js"),
    include_str!("../../../assets/page/isolated/selector/find.js"),
    include_str!("../../../assets/page/isolated/dom/focus.js"),
    include_str!("../../../assets/page/isolated/dom/masks.js"),
    include_str!("../../../assets/page/isolated/capture/unstable-element.js"),
    include_str!("../../../assets/page/isolated/aria/accessible-name.js"),
    include_str!("../../../assets/page/isolated/selector/near-matches.js"),
    include_str!("../../../assets/page/isolated/input/pointer.js"),
    include_str!("../../../assets/page/isolated/selector/role-selector.js"),
    include_str!("../../../assets/page/isolated/aria/roles.js"),
    include_str!("../../../assets/page/isolated/selector/scanner.js"),
    include_str!("../../../assets/page/isolated/selector/selector.js"),
    include_str!("../../../assets/page/isolated/capture/prepare.js"),
    include_str!("../../../assets/page/isolated/capture/snapshot-styles.js"),
    include_str!("../../../assets/page/isolated/capture/snapshot.js"),
    include_str!("../../../assets/page/isolated/aria/states.js"),
    include_str!("../../../assets/page/isolated/dom/storage.js"),
    include_str!("../../../assets/page/isolated/dom/text.js"),
    include_str!("../../../assets/page/isolated/capture/scroll-through.js"),
    include_str!("../../../assets/page/isolated/dom/tree.js"),
    include_str!("../../../assets/page/isolated/input/actionability.js"),
];

/// Scripts that must patch the page's own globals, in dependency order.
const MAIN_SCRIPTS: &[&str] = &[
    include_str!("../../../assets/page/main/wrap.js"),
    include_str!("../../../assets/page/main/clock.js"),
    include_str!("../../../assets/page/main/timers.js"),
    include_str!("../../../assets/page/main/pending-work.js"),
    include_str!("../../../assets/page/main/feature-usage.js"),
    include_str!("../../../assets/page/main/freeze.js"),
    include_str!("../../../assets/page/main/scroll.js"),
    include_str!("../../../assets/page/main/storybook.js"),
    include_str!("../../../assets/page/main/resize.js"),
    include_str!("../../../assets/page/main/mutations.js"),
    include_str!("../../../assets/page/main/settle.js"),
    include_str!("../../../assets/page/main/api.js"),
];
/// The object on which `MAIN_SCRIPTS` expose their functions.
const MAIN_API: &str = "window[Symbol.for('retake')]";

/// Evaluated in a document's isolated world before the first call, which avoids that cost in frames and blank pages.
pub(crate) static ISOLATED_BUNDLE: LazyLock<String> = LazyLock::new(|| ISOLATED_SCRIPTS.join("\n"));

/// Separates a function from its arguments in the expression that [`build_call`] returns.
pub(crate) const ARGUMENTS_PREFIX: &str = "(...";

/// The JavaScript global scope that a script runs in. Both share the DOM.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum World {
    Main,
    Isolated,
}

/// Returns the script that a driver runs in each document's main world, before the page's own scripts.
pub(crate) fn build_main_bundle() -> String {
    // A frame's second document reuses the window of its initial document.
    format!("{MAIN_API} || (() => {{'use strict';\n{}}})()", MAIN_SCRIPTS.join("\n"))
}

/// Returns the script that a driver runs after the main bundle, with one story's settings. `clock_offset_ms` is how far
/// the page's clock is ahead of the browser's.
pub(crate) fn build_settings_script(clock_offset_ms: f64, renders_full_page: bool) -> String {
    build_call(World::Main, "configurePage", &json!([clock_offset_ms, renders_full_page]))
}

/// Returns an expression that calls `function` of the bundle in `world`, with the JSON array `args`.
pub(crate) fn build_call(world: World, function: &str, args: &Value) -> String {
    match world {
        // A frame in which scripts are disabled has no API object.
        World::Main => format!("{MAIN_API}?.{function}{ARGUMENTS_PREFIX}{args})"),
        World::Isolated => format!("{function}{ARGUMENTS_PREFIX}{args})"),
    }
}
