//! Tests of the steps that act on elements, and of their parity with Playwright.

mod input;
mod masked_messages;
mod parity;
