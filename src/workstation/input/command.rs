//! The commands that keys can be bound to, with their keymap names and help text.

/// A set of commands that one table of a keymap binds.
pub(crate) trait BindableCommand: Copy + Eq + 'static {
    /// Each command and its name in a keymap.
    const NAMES: &'static [(Self, &'static str)];
}

macro_rules! commands {
    ($($topic:literal { $($command:ident $name:literal $help:literal,)* })*) => {
        /// A command of the `[keys]` table.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Command {
            $($($command,)*)*
        }

        impl Command {
            /// The help page's topics, each with its commands and their descriptions.
            pub(crate) const TOPICS: &[(&str, &[(Self, &str)])] = &[$(($topic, &[$((Self::$command, $help),)*]),)*];
        }

        impl BindableCommand for Command {
            const NAMES: &[(Self, &str)] = &[$($((Self::$command, $name),)*)*];
        }
    };
}

commands! {
    "Decide" {
        Approve "approve" "approve, and go to next",
        Reject "reject" "reject, and go to next",
        EditNote "note" "write a note",
        ApproveStory "approve-story" "approve the story",
        ApproveGroup "approve-group" "approve the same change",
        ApproveAll "approve-all" "approve all listed items",
        Undo "undo" "undo",
        Redo "redo" "redo",
    }
    "Find" {
        Down "down" "down",
        Up "up" "up",
        PageDown "page-down" "a page down",
        PageUp "page-up" "a page up",
        First "first" "to the top",
        Last "last" "to the bottom",
        NextUndecided "next-undecided" "next undecided",
        PreviousUndecided "previous-undecided" "previous undecided",
        ToggleBranch "fold" "fold or unfold",
        Find "find" "find",
        FilterStatus "filter-status" "filter by status",
        ToggleGrouping "list-by-change" "list by story or change",
        Back "back" "close, or clear the filter",
    }
    "View" {
        NextChange "next-change" "next change",
        PreviousChange "previous-change" "previous change",
        CycleView "view" "split, flip, swipe, onion",
        Flip "flip" "flip baseline and actual",
        ShowBaseline "show-baseline" "the baseline",
        ShowActual "show-actual" "the actual",
        ShowDiff "show-diff" "the diff",
        ShowAria "show-aria" "the aria snapshot's diff",
        SlideLeft "slide-left" "swipe or onion: left",
        SlideRight "slide-right" "swipe or onion: right",
        ToggleOutlines "outlines" "outline the changes",
        ToggleList "wide" "hide the list",
    }
    "Zoom" {
        ToggleZoom "zoom" "zoom to the change, or out",
        ZoomIn "zoom-in" "zoom in, down to pixels",
        ZoomOut "zoom-out" "zoom out",
        ZoomFullPage "zoom-whole" "the whole page",
        PanLeft "pan-left" "pan left",
        PanDown "pan-down" "pan down",
        PanUp "pan-up" "pan up",
        PanRight "pan-right" "pan right",
    }
    "Run" {
        Rerun "rerun" "rerun the story",
        RerunFailed "rerun-failed" "rerun failed stories",
        RerunAll "rerun-all" "rerun everything",
        ServerLog "server-log" "the dev server's log",
    }
    "More" {
        Details "details" "all the details",
        OpenEditor "edit" "open the story in $EDITOR",
        OpenImage "open" "open the image",
        Help "help" "this help",
        Redraw "redraw" "redraw",
        Suspend "suspend" "suspend",
        Quit "quit" "quit",
    }
}

/// A command of the `[prompt]` table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PromptCommand {
    Accept,
    Cancel,
    Down,
    Up,
    DeleteChar,
    DeleteWord,
    Clear,
    Suspend,
    Quit,
}

impl BindableCommand for PromptCommand {
    const NAMES: &[(Self, &str)] = &[
        (Self::Accept, "accept"),
        (Self::Cancel, "cancel"),
        (Self::Down, "down"),
        (Self::Up, "up"),
        (Self::DeleteChar, "erase"),
        (Self::DeleteWord, "erase-word"),
        (Self::Clear, "erase-all"),
        (Self::Suspend, "suspend"),
        (Self::Quit, "quit"),
    ];
}
