//! Tests of the workstation, in a real terminal.

mod live;
mod review;
