//! The worker thread that accesses the store. It responds to requests in order.

use std::{
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use miette::Result;
use tracing::debug;

use crate::{
    diagnostics::format_error,
    model::Review,
    review::Reviews,
    store::{DecisionResult, DecisionTarget, RestoredReviews, Reviewer, Subject},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum HistoryDirection {
    Undo,
    Redo,
}

pub(crate) enum StoreRequest {
    Decide(Vec<DecisionTarget>, Review),
    MoveHistory(HistoryDirection),
    LoadActiveReviews,
}

pub(crate) enum StoreResponse {
    Decided(Vec<Subject>, Review, Result<DecisionResult>),
    HistoryMoved(HistoryDirection, Result<Option<RestoredReviews>>),
    ActiveReviews(Result<Reviews>),
}

pub(crate) struct StoreWorker {
    request_sender: mpsc::Sender<(Arc<Reviewer>, StoreRequest)>,
    thread: JoinHandle<()>,
}

impl StoreWorker {
    pub(crate) fn start(on_response: impl Fn(StoreResponse) + Send + 'static) -> Self {
        let (request_sender, receiver) = mpsc::channel::<(Arc<Reviewer>, StoreRequest)>();
        let thread = thread::spawn(move || {
            receiver.iter().for_each(|(reviewer, request)| on_response(process_request(&reviewer, request)))
        });
        Self { request_sender, thread }
    }

    pub(crate) fn send_request(&self, reviewer: Arc<Reviewer>, request: StoreRequest) {
        let _ = self.request_sender.send((reviewer, request));
    }

    /// Blocks until every request has been processed.
    pub(crate) fn join(self) {
        drop(self.request_sender);
        let _ = self.thread.join();
    }
}

/// Logs each outcome, without the text of a note.
fn process_request(reviewer: &Reviewer, request: StoreRequest) -> StoreResponse {
    match request {
        StoreRequest::Decide(targets, review) => {
            let result = reviewer.apply_review(&targets, &review);
            debug!(
                decision = ?review.decision,
                has_note = review.note.is_some(),
                target_count = targets.len(),
                applied_count = result.as_ref().ok().map(|result| result.applied.len()),
                refused_count = result.as_ref().ok().map(|result| result.refused.len()),
                error = result.as_ref().err().map(format_error),
                "processed a decision"
            );
            StoreResponse::Decided(targets.into_iter().map(|target| target.subject).collect(), review, result)
        }
        StoreRequest::MoveHistory(direction) => {
            let result = if direction == HistoryDirection::Undo { reviewer.undo() } else { reviewer.redo() };
            debug!(
                ?direction,
                restored_count = result.as_ref().ok().map(|restored| restored.as_ref().map_or(0, Vec::len)),
                error = result.as_ref().err().map(format_error),
                "processed an undo or a redo"
            );
            StoreResponse::HistoryMoved(direction, result)
        }
        StoreRequest::LoadActiveReviews => {
            let result = reviewer.load_active_reviews();
            debug!(error = result.as_ref().err().map(format_error), "reloaded the active reviews");
            StoreResponse::ActiveReviews(result)
        }
    }
}
