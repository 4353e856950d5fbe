//! The tools that an agent can call.

use std::sync::Arc;

use miette::{IntoDiagnostic, Result, miette};
use rmcp::{
    RoleServer, ServerHandler,
    handler::server::wrapper::Parameters,
    model::{CallToolResult, ContentBlock, Implementation, ServerCapabilities, ServerConfig},
    service::RequestContext,
    tool, tool_handler, tool_router,
};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::{capture, progress};
use crate::{
    check::{CheckResult, Checker, ProjectStatus},
    config::Config,
    diagnostics::format_error,
    run::Runner,
};

const INSTRUCTIONS: &str = "Call `check` after editing the app and before committing. Fix each CRITICAL finding in the \
    app's code, and inspect each `visual` one with `capture`. Never edit or record baselines or `[api]` settings to make a \
    finding disappear: if the change is intended, report that, and a person will approve it.";

type LoadConfig = Box<dyn Fn() -> Result<Config> + Send + Sync>;

pub(crate) struct Tools {
    load_config: LoadConfig,
    runner: Arc<Runner>,
    /// The git ref that the server was started with, which a call cannot override.
    base: Option<String>,
    /// The result of the last check. A running check holds the lock, which serializes calls.
    last_result: Mutex<Option<Arc<CheckResult>>>,
    shutdown_token: CancellationToken,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckArguments {
    /// A git ref, such as `origin/main`, whose committed baselines are used instead of the work tree's.
    base: Option<String>,
}

#[tool_router]
impl Tools {
    pub(crate) fn new(load_config: LoadConfig, runner: Arc<Runner>, base: Option<String>) -> Self {
        Self { load_config, runner, base, last_result: Mutex::new(None), shutdown_token: CancellationToken::new() }
    }

    /// Cancels running calls, kills their child processes, and deletes the last check's files.
    pub(crate) async fn shut_down(&self) {
        self.shutdown_token.cancel();
        self.last_result.lock().await.take();
    }

    /// Checks the running app against its baselines: each API route's status, JSON shape and timing,
    /// the project's tests, and the stories' steps and screenshots. Returns JSON with `status` (pass,
    /// warning or critical), `summary`, `results` and `next`. It writes no baseline, but runs the
    /// stories and sends the configured requests, which may write to the app.
    #[tool(annotations(title = "Check for regressions", destructive_hint = false, open_world_hint = false))]
    async fn check(
        &self,
        Parameters(arguments): Parameters<CheckArguments>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        let (check_result, notices) = self.run_check(arguments.base, &context).await;
        to_tool_result(check_result.map(|check_result| {
            [check_result.report.to_json()].into_iter().chain(notices).map(ContentBlock::text).collect()
        }))
    }

    /// Returns the project's configuration: the app and whether it is reachable, the routes, stories, test command
    /// and snapshot, and any problem that would prevent `check` from running. It runs nothing.
    #[tool(annotations(title = "Show project status", read_only_hint = true, open_world_hint = false))]
    async fn status(&self) -> CallToolResult {
        let status = match (self.load_config)() {
            Ok(config) => {
                let mut status = serde_json::json!(ProjectStatus::from_config(&config).await);
                status["base"] = self.base.clone().into();
                status
            }
            Err(error) => serde_json::json!({ "config": null, "problems": [format_error(&error)] }),
        };
        to_tool_result(Ok(vec![ContentBlock::text(format!("{status:#}"))]))
    }

    /// Shows a capture of the last check: for a `visual` finding its causes and the baseline, actual
    /// and diff images, cropped to the change; for a `story` finding the page at the time of failure. With no
    /// arguments it shows the first. Call `check` first.
    #[tool(annotations(title = "Show a changed capture", read_only_hint = true, open_world_hint = false))]
    async fn capture(&self, Parameters(arguments): Parameters<capture::CaptureArguments>) -> CallToolResult {
        let render = async {
            let last_result = self.last_result.lock().await.clone();
            let check_result =
                last_result.ok_or_else(|| miette!("there is no finished check to show; call `check` first"))?;
            tokio::task::spawn_blocking(move || capture::render_capture(&check_result, &arguments))
                .await
                .into_diagnostic()?
        };
        to_tool_result(render.await)
    }

    async fn run_check(
        &self,
        base: Option<String>,
        context: &RequestContext<RoleServer>,
    ) -> (Result<Arc<CheckResult>>, Vec<String>) {
        let base = self.base.clone().or(base.filter(|base| !base.is_empty()));
        let check = async move |progress| {
            let mut last_result = self.last_result.lock().await;
            *last_result = None;
            let config = (self.load_config)()?;
            let check_result =
                Checker { runner: &self.runner, config: &config, progress }.run_check(base.as_deref()).await?;
            Ok(last_result.insert(Arc::new(check_result)).clone())
        };
        let call = context
            .ct
            .run_until_cancelled(self.shutdown_token.run_until_cancelled(progress::run_with_progress(context, check)));
        call.await.flatten().unwrap_or_else(|| (Err(miette!("the check was canceled")), Vec::new()))
    }
}

/// Returns an error as a tool result instead of a protocol error, so that the agent can read it.
fn to_tool_result(content: Result<Vec<ContentBlock>>) -> CallToolResult {
    content.map_or_else(
        |error| CallToolResult::error(vec![ContentBlock::text(format_error(&error))]),
        CallToolResult::success,
    )
}

#[tool_handler]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("retake", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }
}
