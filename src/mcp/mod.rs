//! The MCP server: exposes the check, the project status and the captures as tools that never write a baseline.

mod capture;
mod progress;
mod tools;

use std::sync::Arc;

use miette::{IntoDiagnostic, Result, WrapErr};
use rmcp::{ServiceExt, service::ServerInitializeError};

use self::tools::Tools;
use crate::{config::Config, run::Runner, sys::process::listen_for_shutdown};

/// Serves on stdin and stdout until the client disconnects, and returns the exit code. `load_config` is called for
/// each tool call, since the agent may edit the config.
pub(crate) async fn serve(
    load_config: impl Fn() -> Result<Config> + Send + Sync + 'static,
    base: Option<String>,
) -> Result<u8> {
    let shutdown_signal = listen_for_shutdown().into_diagnostic()?;
    let runner = Arc::new(Runner::default());
    let tools = Arc::new(Tools::new(Box::new(load_config), runner.clone(), base));
    let session = async {
        match tools.clone().serve(rmcp::transport::stdio()).await {
            Ok(service) => service.waiting().await.into_diagnostic().map(|_| 0),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(0),
            Err(error) => Err(error).into_diagnostic().wrap_err("the client did not start an MCP session"),
        }
    };
    let exit_code = tokio::select! {
        exit_code = session => exit_code,
        exit_code = shutdown_signal => Ok(exit_code),
    };
    tools.shut_down().await;
    runner.close().await;
    exit_code
}
