//! The engine behind the live workstation. It has no UI: it receives commands and emits events.

use tokio::{
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    task::JoinHandle,
};

use super::{
    engine::Engine,
    messages::{SessionCommand, SessionEvent},
    options::SessionOptions,
};

#[derive(Debug)]
pub struct Session {
    command_sender: UnboundedSender<SessionCommand>,
    engine_task: JoinHandle<()>,
}

impl Session {
    /// Starts the session on the current runtime. Errors are reported as events.
    pub fn start(options: SessionOptions) -> (Self, UnboundedReceiver<SessionEvent>) {
        let (command_sender, command_receiver) = unbounded_channel();
        let (event_sender, event_receiver) = unbounded_channel();
        (
            Self {
                command_sender,
                engine_task: tokio::spawn(Engine::run_event_loop(options, command_receiver, event_sender)),
            },
            event_receiver,
        )
    }

    pub fn send_command(&self, command: SessionCommand) {
        let _ = self.command_sender.send(command);
    }

    /// Cancels the active run, and shuts down the browser and the dev servers that the session started.
    /// Dropping this future and the runtime kills them instead.
    pub async fn stop(self) {
        drop(self.command_sender);
        let _ = self.engine_task.await;
    }
}
