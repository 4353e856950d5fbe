//! Tests of image comparison and of the causes that explain a change.

mod causes;
mod diff;
mod verdicts;
