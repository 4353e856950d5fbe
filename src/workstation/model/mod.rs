//! Holds the items that can be reviewed, and derives the list's rows from them.

mod catalog;
mod filter;
mod item;
mod item_images;
mod listing;
mod signature;

pub(crate) use self::{
    catalog::{Catalog, StoryPhase},
    filter::Filter,
    item::{Item, ItemContent, ItemId, ItemStatus, Section},
    item_images::{AriaPair, ImageKind, ItemImages},
    listing::{Entry, Heading, ListOptions, Listing, Row, Selection},
    signature::ChangeSignature,
};
