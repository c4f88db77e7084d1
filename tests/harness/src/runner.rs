//! Runs the tests that the command line selects, several at once, and reports their failures.

use std::backtrace::Backtrace;
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use libtest_mimic::{Arguments, Trial};
use tokio::sync::{OnceCell, Semaphore};

use super::{RUNTIME, Sandbox, Setup, T};

/// Tests mostly wait, so more of them than cores can run at once.
const TESTS_AT_ONCE: usize = 6;
/// Starting a sandbox, on the other hand, keeps a core busy.
static OWN_SANDBOXES: Semaphore = Semaphore::const_new(2);

thread_local! {
    /// Set while this thread runs a test, to collect its panic.
    static PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// The shared sandbox, or why it did not start. The first test that needs it starts it.
type Shared = OnceCell<Result<Arc<Sandbox>, String>>;

pub struct Test {
    name: String,
    body: Body,
}

pub enum Body {
    /// In the shared sandbox, unless there is a set-up for one of its own.
    InSandbox(Option<Setup>, fn(&T) -> LocalBoxFuture<'_, ()>),
    Standalone(fn() -> LocalBoxFuture<'static, ()>),
}

impl Test {
    pub fn new(module: &str, function: &str, body: Body) -> Self {
        Self { name: format!("{}::{function}", module.trim_start_matches("e2e::")), body }
    }

    async fn run(self, number: usize, shared: &Shared, usual: fn() -> Setup) -> Result<(), String> {
        let is_shared = matches!(self.body, Body::InSandbox(None, _));
        let _permit = if is_shared { None } else { Some(OWN_SANDBOXES.acquire().await) };
        let (setup, body) = match self.body {
            Body::Standalone(body) => return catch(body()).await,
            Body::InSandbox(setup, body) => (setup, body),
        };
        let start = async |setup: Setup| catch(setup.start()).await.map(Arc::new);
        let sandbox = match setup {
            Some(setup) => start(setup).await?,
            None => shared.get_or_init(|| start(usual())).await.clone()?,
        };
        let namespace = if sandbox.is_openshift {
            ferrule_sandbox::OPENSHIFT_NAMESPACE.into()
        } else {
            namespace(number, &self.name)
        };
        let t = catch(T::new(sandbox, is_shared, namespace)).await?;
        let outcome = catch(async {
            body(&t).await;
            t.finish().await;
        });
        let Err(failure) = outcome.await else { return Ok(()) };
        let evidence = catch(t.evidence()).await.unwrap_or_else(|failure| failure);
        Err(format!(
            "{failure}\n\n{evidence}\nThe sandbox's logs stay in {}",
            t.sandbox.keep().display()
        ))
    }
}

pub fn run(files: impl IntoIterator<Item = Vec<Test>>) -> ExitCode {
    run_in(Setup::default, files)
}

/// Like [`run`], with the `usual` set-up for the shared sandbox.
pub fn run_in(usual: fn() -> Setup, files: impl IntoIterator<Item = Vec<Test>>) -> ExitCode {
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(TESTS_AT_ONCE);
    // Before any test, so that a build counts against none of their deadlines.
    LazyLock::force(&crate::FERRULE);
    collect_panics();
    let shared = Arc::new(Shared::new());
    // Those with a sandbox of their own go last, so that they keep no thread from the quick ones.
    let mut tests: Vec<_> = files.into_iter().flatten().collect();
    tests.sort_by_key(|test| !matches!(test.body, Body::InSandbox(None, _)));
    let trials = tests.into_iter().enumerate().map(|(number, test)| {
        let shared = Arc::clone(&shared);
        Trial::test(test.name.clone(), move || {
            PANIC.set(Some(String::new()));
            let outcome = RUNTIME.block_on(test.run(number, &shared, usual));
            PANIC.set(None);
            Ok(outcome?)
        })
    });
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}

/// Unique, a substring of no other, and short enough to be part of a hostname.
fn namespace(number: usize, test: &str) -> String {
    let words = test.rsplit("::").next().unwrap_or(test).replace('_', "-");
    format!("t{number:03}-{words:.24}").trim_end_matches('-').to_owned()
}

async fn catch<R>(future: impl Future<Output = R>) -> Result<R, String> {
    let outcome = AssertUnwindSafe(future).catch_unwind().await;
    outcome.map_err(|_| PANIC.replace(Some(String::new())).unwrap_or_default())
}

/// Keeps a test's panic for its report, with the test's own lines from the backtrace.
fn collect_panics() {
    let default = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        PANIC.with_borrow_mut(|slot| {
            let Some(report) = slot else { return default(info) };
            let trace = Backtrace::force_capture().to_string();
            let places = trace
                .lines()
                .filter_map(|line| line.split_once("tests/e2e/"))
                .map(|(_, place)| place);
            let places = places.filter(|place| !place.starts_with("main.rs"));
            let places: Vec<_> = places.map(|place| format!("\n  at tests/e2e/{place}")).collect();
            *report = format!("{}{}", info.payload_as_str().unwrap_or("panicked"), places.concat());
        });
    }));
}
