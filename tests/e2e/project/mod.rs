//! Tests of the repository as a whole: its module layers, its manual, and the full workflow on real apps.

mod imports;
mod layers;
mod real_app;
mod tutorial;
