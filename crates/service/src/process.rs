//! The start and end of a server's process.

use std::{error::Error as StdError, process::ExitCode};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::{Error, LogArgs, LogFormat, error_chain, metrics, trace};

/// With glibc's allocator, the reconciler spends a sixth of its time there.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Starts logs and a runtime, and drives `run` to its end. An error goes to standard error with
/// all its causes. Call this outside any other runtime.
///
/// ```no_run
/// # use clap::Parser;
/// # #[derive(Parser)]
/// # struct Args { #[command(flatten)] log: ferrule_service::LogArgs }
/// # async fn run(_: Args) -> std::io::Result<()> { Ok(()) }
/// fn main() -> std::process::ExitCode {
///     let args = Args::parse();
///     ferrule_service::main(args.log, run(args))
/// }
/// ```
pub fn main<E>(log: LogArgs, run: impl Future<Output = Result<(), E>>) -> ExitCode
where
    E: Into<Box<dyn StdError>>,
{
    log.init();
    raise_file_limit();
    let outcome = tokio::runtime::Runtime::new().map_err(Box::from).and_then(|runtime| {
        let outcome = runtime.block_on(run);
        // Dropping the runtime would wait for blocking work that nobody needs any more.
        runtime.shutdown_background();
        outcome.map_err(Into::into)
    });
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let chain = error_chain(&*error);
    if log.log_format == LogFormat::Json && tracing::enabled!(tracing::Level::ERROR) {
        tracing::error!("{chain}");
    } else {
        eprintln!("error: {chain}");
    }
    ExitCode::FAILURE
}

/// Each workload cluster takes a connection or two, and a process may start with room for 1,024.
fn raise_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}

/// Like [`main`], for a server: its metrics and traces go by the name `program`.
pub fn server_main<E>(
    program: &'static str,
    log: LogArgs,
    run: impl Future<Output = Result<(), E>>,
) -> ExitCode
where
    E: Into<Box<dyn StdError>>,
{
    main(log, async {
        metrics::describe_build();
        trace::start(program)?;
        let outcome = run.await.map_err(Into::into);
        trace::flush().await;
        outcome
    })
}

/// A token that is cancelled on SIGINT or SIGTERM. Call this inside a runtime.
pub fn shutdown_signal() -> Result<CancellationToken, Error> {
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::Signals)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::Signals)?;
    let token = CancellationToken::new();
    let trigger = token.clone();
    tokio::spawn(async move {
        let signal = tokio::select! {
            _ = interrupt.recv() => "SIGINT",
            _ = terminate.recv() => "SIGTERM",
        };
        tracing::info!(signal, "shutting down");
        trigger.cancel();
    });
    Ok(token)
}
