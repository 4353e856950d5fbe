//! The schemas of action and story files, with their validation and placeholder substitution.

mod action;
mod hint;
mod oracles;
mod parameters;
mod step;
mod story;

pub(crate) use self::{
    action::{Action, Expect},
    parameters::{Bindings, MissingVariable, find_env_variables, substitute_placeholders},
    step::{Direction, MockResponse, WaitUntil, collect_json_strings},
    story::{ActionCall, LOGGED_IN_LABEL, Story, StoryFile},
};
pub use self::{
    hint::{Hint, Point},
    step::Step,
};
