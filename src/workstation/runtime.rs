//! The event loop: passes events to the state, executes its effects and draws frames.

use std::{
    io,
    ops::ControlFlow,
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use crossterm::event::{Event as TerminalEvent, EventStream, KeyEventKind, MouseEventKind};
use futures::StreamExt;
use miette::{IntoDiagnostic, Result, WrapErr, bail};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tracing::debug;

use super::{
    Preferences,
    input::Keymap,
    state::{Effect, Event, ProjectState, State},
    terminal::{self, LateResponseFilter, Screen, TerminalResponses},
    view::{self, Theme},
    workers::{ContractWatcher, GroupingJob, RenderPool, StoreWorker, diff_aria_files, spawn_grouping_worker},
};
use crate::{
    artifacts::ArtifactFile,
    check::Monitor,
    sys::{
        process::listen_for_shutdown,
        terminal::{SignalListener, TerminalSignal, suspend_job},
    },
    watch::{Session, SessionEvent},
};

/// The minimum interval between frames for session and grouping events. Other events are drawn immediately.
const BACKGROUND_FRAME_INTERVAL: Duration = Duration::from_millis(40);

pub(crate) struct Runtime {
    state: State,
    screen: Screen,
    theme: Theme,
    /// `None` while another program controls the terminal.
    input_stream: Option<EventStream>,
    late_response_filter: LateResponseFilter,
    event_sender: UnboundedSender<Event>,
    event_receiver: UnboundedReceiver<Event>,
    render_pool: RenderPool,
    store_worker: StoreWorker,
    contract_watcher: Option<ContractWatcher>,
    grouping_sender: mpsc::Sender<Box<GroupingJob>>,
    last_frame_time: Instant,
    /// When to draw the next frame. `None` if no redraw is needed.
    next_frame_time: Option<Instant>,
}

impl Runtime {
    pub(crate) fn new(project: ProjectState, keymap: Keymap, preferences: &Preferences) -> Result<Self> {
        let open_result = Screen::open().and_then(|screen| Ok((screen, TerminalResponses::query_terminal()?)));
        let (mut screen, responses) = open_result.into_diagnostic().wrap_err("cannot use the terminal")?;
        let palette = preferences.palette.unwrap_or_else(|| responses.detect_palette());
        let graphics = responses.detect_graphics(preferences.protocol, palette);
        debug!(?graphics, ?palette, "opened the terminal");
        let (event_sender, event_receiver) = unbounded_channel();
        let (render_sender, store_sender, signature_sender) =
            (event_sender.clone(), event_sender.clone(), event_sender.clone());
        Ok(Self {
            state: State::new(project, keymap, graphics, screen.area()),
            screen,
            theme: Theme::from_palette(palette),
            input_stream: None,
            late_response_filter: LateResponseFilter::new(&responses),
            event_sender,
            event_receiver,
            render_pool: RenderPool::start(graphics, move |request, result| {
                _ = render_sender.send(Event::Rendered(request, result))
            }),
            store_worker: StoreWorker::start(move |response| _ = store_sender.send(Event::Store(response))),
            grouping_sender: spawn_grouping_worker(move |job, signature| {
                signature_sender.send(Event::Grouped(job, signature)).is_ok()
            }),
            contract_watcher: None,
            last_frame_time: Instant::now(),
            next_frame_time: None,
        })
    }

    /// Starts the contract check, so that the findings of `monitor` are listed with the captures.
    pub(crate) fn start_contract_check(&mut self, monitor: Arc<Monitor>) {
        let event_sender = self.event_sender.clone();
        self.contract_watcher =
            Some(ContractWatcher::start(monitor, move |changes| _ = event_sender.send(Event::Contract(changes))));
    }

    /// Runs until the user quits or a signal arrives, then restores the terminal. In every case, the returned
    /// project includes the result of each submitted decision.
    pub(crate) async fn run(
        mut self,
        session: Option<(&Session, UnboundedReceiver<SessionEvent>)>,
    ) -> (ProjectState, Result<Option<u8>>) {
        let (session, session_events) = session.unzip();
        let exit_result = self.run_event_loop(session, session_events).await;
        drop((self.input_stream, self.screen, self.render_pool, self.contract_watcher));
        self.store_worker.join();
        while let Ok(event) = self.event_receiver.try_recv() {
            self.state.handle_event(event, Instant::now());
        }
        (self.state.into_project(), exit_result)
    }

    async fn run_event_loop(
        &mut self,
        session: Option<&Session>,
        mut session_events: Option<UnboundedReceiver<SessionEvent>>,
    ) -> Result<Option<u8>> {
        let mut interrupt = std::pin::pin!(listen_for_shutdown().into_diagnostic()?);
        let mut signal_listener = SignalListener::new().into_diagnostic()?;
        self.force_redraw().and_then(|()| self.draw_frame()).into_diagnostic()?;
        loop {
            for effect in self.state.take_effects() {
                let opens_editor = matches!(effect, Effect::OpenEditor(..));
                if let ControlFlow::Break(exit_code) = self.execute_effect(effect, session).await.into_diagnostic()? {
                    return Ok(exit_code);
                }
                if opens_editor {
                    // Discard any Ctrl-C received in the meantime: it was for the editor.
                    interrupt.set(listen_for_shutdown().into_diagnostic()?);
                }
            }
            let input = self.input_stream.get_or_insert_with(EventStream::new);
            tokio::select! {
                biased;
                () = terminal::wait_for_panic() => { bail!("the workstation stopped after an internal error"); }
                exit_code = &mut interrupt => return Ok(Some(exit_code)),
                terminal_signal = signal_listener.recv() => match terminal_signal {
                    TerminalSignal::Suspend => self.suspend_process().into_diagnostic()?,
                    TerminalSignal::Quit(exit_code) => return Ok(Some(exit_code)),
                },
                input = input.next(), if !self.state.is_input_blocked() => match input {
                    Some(input) => input.and_then(|input| self.handle_terminal_event(input)).into_diagnostic()?,
                    None => return Ok(None),
                },
                () = wait_until(self.next_frame_time) => self.draw_frame().into_diagnostic()?,
                Some(event) = self.event_receiver.recv() => self.handle_event(event),
                event = receive_session_event(&mut session_events) => match event {
                    Some(event) => self.handle_event(Event::Session(event)),
                    None => { bail!("the watch session stopped"); }
                },
            }
        }
    }

    fn handle_terminal_event(&mut self, input: TerminalEvent) -> io::Result<()> {
        match input {
            TerminalEvent::Key(key)
                if key.kind != KeyEventKind::Release && !self.late_response_filter.consume_key(&key) =>
            {
                self.handle_event(Event::Key(key.into()));
            }
            TerminalEvent::Mouse(mouse) if mouse.kind != MouseEventKind::Moved => {
                self.handle_event(Event::Mouse(mouse))
            }
            TerminalEvent::Paste(text) => self.handle_event(Event::Paste(text)),
            TerminalEvent::Resize(..) => {
                self.force_redraw()?;
                let resize = Event::Resize(self.screen.area(), terminal::get_cell_size());
                self.handle_event(resize);
            }
            _ => {}
        }
        Ok(())
    }

    fn handle_event(&mut self, event: Event) {
        if let (Event::Session(session_event), Some(contract_watcher)) = (&event, &mut self.contract_watcher) {
            contract_watcher.handle_event(session_event);
        }
        let now = Instant::now();
        let frame_time = if matches!(event, Event::Session(_) | Event::Grouped(..)) {
            self.last_frame_time + BACKGROUND_FRAME_INTERVAL
        } else {
            now
        };
        self.next_frame_time =
            Some(self.next_frame_time.map_or(frame_time, |scheduled_time| scheduled_time.min(frame_time)));
        self.state.handle_event(event, now);
    }

    fn draw_frame(&mut self) -> io::Result<()> {
        self.state.prepare_frame(Instant::now());
        let mut max_scroll = None;
        self.screen.draw_frame(|buffer| {
            let draw_result = view::draw_frame(&self.state, &self.theme, buffer);
            max_scroll = draw_result.max_scroll;
            draw_result.images
        })?;
        if let Some(max_scroll) = max_scroll {
            self.state.clamp_scroll(max_scroll);
        }
        (self.last_frame_time, self.next_frame_time) = (Instant::now(), self.state.viewer().images().stale_deadline());
        Ok(())
    }

    /// Forces a full redraw at the current terminal size.
    fn force_redraw(&mut self) -> io::Result<()> {
        self.screen.clear_and_resize()?;
        let resize = Event::Resize(self.screen.area(), None);
        self.handle_event(resize);
        Ok(())
    }

    /// Returns `Break` to exit the workstation, with the exit code if a signal caused the exit.
    async fn execute_effect(
        &mut self,
        effect: Effect,
        session: Option<&Session>,
    ) -> io::Result<ControlFlow<Option<u8>>> {
        effect.write_log();
        match effect {
            Effect::Store(reviewer, request) => self.store_worker.send_request(reviewer, request),
            Effect::Session(command) => session.into_iter().for_each(|session| session.send_command(command.clone())),
            Effect::CheckContract => self.contract_watcher.iter().for_each(ContractWatcher::request_full_check),
            Effect::Render(requests) => self.render_pool.set_requests(requests),
            Effect::ComputeSignature(job) => _ = self.grouping_sender.send(job),
            Effect::DiffAria(pair) => {
                self.spawn_blocking_task(move || Some(Event::AriaDiffed(pair.clone(), diff_aria_files(&pair))))
            }
            Effect::OpenImage(file) => {
                self.spawn_blocking_task(move || open_in_default_app(&file).err().map(Event::EffectFailed))
            }
            Effect::OpenEditor(path, line) => {
                self.input_stream = None;
                self.screen.release_terminal();
                let edit_result = terminal::run_editor(&path, line).await;
                if let Ok(exit_code @ Some(_)) = edit_result {
                    return Ok(ControlFlow::Break(exit_code));
                }
                self.resume_terminal()?;
                if let Err(error) = edit_result {
                    self.handle_event(Event::EffectFailed(error));
                }
            }
            Effect::Redraw => self.force_redraw()?,
            Effect::Suspend => self.suspend_process()?,
            Effect::Quit => return Ok(ControlFlow::Break(None)),
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Runs `task` on a blocking thread, and queues the event that it returns.
    fn spawn_blocking_task(&self, task: impl FnOnce() -> Option<Event> + Send + 'static) {
        let event_sender = self.event_sender.clone();
        tokio::task::spawn_blocking(move || task().map(|event| event_sender.send(event).is_ok()));
    }

    fn suspend_process(&mut self) -> io::Result<()> {
        self.input_stream = None;
        self.screen.release_terminal();
        suspend_job()?;
        self.resume_terminal()
    }

    fn resume_terminal(&mut self) -> io::Result<()> {
        self.screen.acquire_terminal()?;
        self.force_redraw()
    }
}

fn open_in_default_app(file: &ArtifactFile) -> Result<(), String> {
    let path = file.resolve_path()?;
    open::that_detached(&path).map_err(|error| format!("Cannot open {}: {error}", path.display()))
}

/// Skips the timer if `deadline` has passed, since its resolution is 1 ms. Never returns for `None`.
async fn wait_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) if deadline <= Instant::now() => {}
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}

async fn receive_session_event(session_events: &mut Option<UnboundedReceiver<SessionEvent>>) -> Option<SessionEvent> {
    match session_events {
        Some(session_events) => session_events.recv().await,
        None => std::future::pending().await,
    }
}
