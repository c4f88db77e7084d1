//! `ferrule status --watch`: one watch for each kind, so the fleet is listed only once.

use std::{cell::RefCell, io, os::fd::AsFd, pin::pin, time::Duration};

use ferrule_api::pages::Part;
use ferrule_explain::{Look, Objects, Query, Status, Unseen};
use futures::{StreamExt, future::join_all};
use jiff::Timestamp;
use kube::{
    Client,
    api::{WatchEvent, WatchParams},
    core::Request,
};
use serde_json::Value;
use tokio::{io::Interest, net::unix::pipe, time::sleep};

use crate::{
    Failure,
    cluster::DEADLINE,
    report::{self, Format},
    unseen::unseen,
};

const FRAME: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(2);
/// A missing CRD or right is seldom mended in a hurry, and each try is in the audit log.
const SLOW_RETRY: Duration = Duration::from_secs(30);

/// Runs until standard output is closed. `lists` has the version at which each query was read.
pub async fn run(
    client: &Client,
    lists: impl Iterator<Item = (Query, Option<String>)>,
    objects: Objects,
    format: Format,
) -> Result<(), Failure> {
    let objects = RefCell::new(objects);
    let watches =
        lists.map(|(query, version)| Watch { client, query, version, objects: &objects }.run());
    tokio::select! {
        outcome = show(&objects, format) => outcome,
        _ = join_all(watches) => Ok(()),
        () = reader_leaves() => Ok(()),
    }
}

async fn show(objects: &RefCell<Objects>, format: Format) -> Result<(), Failure> {
    let can_redraw = std::env::var_os("TERM").is_some_and(|name| name != "dumb");
    let (mut last, mut drawn) = (None, String::new());
    loop {
        let now = Timestamp::now();
        let status = Status::of(&objects.borrow(), now);
        let frame = match (format, report::screen().filter(|_| can_redraw)) {
            (Format::Text, Some((rows, _))) => {
                let look = Look { height: Some(rows.saturating_sub(1)), ..report::look() };
                let text = status.text(look, now);
                let frame = (text != drawn).then(|| redraw(&text, drawn.is_empty()));
                drawn = text;
                frame
            }
            _ if last.as_ref() == Some(&status) => None,
            (Format::Text, None) => {
                Some(format!("--- {now:.0}\n{}\n", status.text(report::look(), now)))
            }
            (Format::Json, _) => Some(serde_json::to_string(&status)? + "\n"),
        };
        if !frame.map_or(Ok(true), |frame| report::print(&frame))? {
            return Ok(());
        }
        last = Some(status);
        sleep(FRAME).await;
    }
}

/// Writes over the last frame a line at a time, which does not flicker. It sets no mode, so the
/// terminal needs nothing put back, however the command ends.
fn redraw(text: &str, is_first: bool) -> String {
    const CLEAR_ALL: &str = "\x1b[2J";
    const HOME: &str = "\x1b[H";
    const CLEAR_LINE: &str = "\x1b[2K";
    const CLEAR_BELOW: &str = "\x1b[J";
    let lines = text.lines().flat_map(|line| [CLEAR_LINE, line, "\n"]);
    [if is_first { CLEAR_ALL } else { "" }, HOME]
        .into_iter()
        .chain(lines)
        .chain([CLEAR_BELOW])
        .collect()
}

/// Ends when the far end of a pipe is closed, which a quiet fleet would otherwise never show.
async fn reader_leaves() {
    let copy = io::stdout().as_fd().try_clone_to_owned();
    // Unchecked, so that the pipe stays blocking. A file cannot be polled, and is never closed.
    match copy.and_then(pipe::Sender::from_owned_fd_unchecked) {
        Ok(pipe) if pipe.ready(Interest::ERROR).await.is_ok() => {}
        _ => std::future::pending().await,
    }
}

/// Keeps one kind up to date.
struct Watch<'a> {
    client: &'a Client,
    query: Query,
    /// Where to go on from. Without one, the kind is listed afresh.
    version: Option<String>,
    objects: &'a RefCell<Objects>,
}

impl Watch<'_> {
    async fn run(mut self) {
        let kind = self.query.kind;
        loop {
            let why = match self.follow().await {
                Ok(()) => None,
                // The server no longer remembers that version.
                Err(kube::Error::Api(status)) if status.code == 410 => {
                    self.version = None;
                    None
                }
                Err(error) => Some(unseen(&error)),
            };
            let pause = match why {
                None | Some(Unseen::Failed(_)) => RETRY,
                Some(_) => SLOW_RETRY,
            };
            let why = match why {
                // They may list it, or there would be no version. So it is listed again.
                Some(Unseen::Forbidden) if self.version.take().is_some() => {
                    Some(Unseen::Failed("you may not watch".into()))
                }
                Some(Unseen::NotServed) => {
                    self.version = None;
                    self.objects.borrow_mut().replace(
                        kind,
                        self.query.namespace.as_deref(),
                        Objects::default(),
                    );
                    why
                }
                _ => why,
            };
            self.objects.borrow_mut().unseen.extend(why.map(|why| (kind, why)));
            sleep(pause).await;
        }
    }

    /// Applies changes until the server ends the watch.
    async fn follow(&mut self) -> kube::Result<()> {
        let (client, query, kind) = (self.client, &self.query, self.query.kind);
        let version = if let Some(version) = &mut self.version {
            version
        } else {
            let mut fresh = Objects::default();
            let version =
                report::list(client, query, Part::Whole, |it| fresh.put(kind, it)).await?;
            self.objects.borrow_mut().replace(kind, query.namespace.as_deref(), fresh);
            self.version.insert(version)
        };
        // The server ends a quiet watch before the client would take it for a dead one.
        let timeout = u32::try_from(DEADLINE.as_secs() * 2 / 3).ok();
        let params =
            WatchParams { field_selector: query.fields.clone(), timeout, ..WatchParams::default() };
        let request =
            Request::new(kind.url_path(query.namespace.as_deref())).watch(&params, version);
        let events = client.request_events::<Value>(request.map_err(kube::Error::BuildRequest)?);
        let mut events = pin!(events.await?);
        self.objects.borrow_mut().unseen.remove(&kind);
        while let Some(event) = events.next().await.transpose()? {
            let version_of =
                |it: &Value| it["metadata"]["resourceVersion"].as_str().unwrap_or("").to_owned();
            match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                    *version = version_of(&object);
                    self.objects.borrow_mut().put(kind, object);
                }
                WatchEvent::Deleted(object) => {
                    *version = version_of(&object);
                    self.objects.borrow_mut().remove(kind, &object);
                }
                WatchEvent::Bookmark(mark) => *version = mark.metadata.resource_version,
                WatchEvent::Error(status) => return Err(kube::Error::Api(status)),
            }
        }
        Ok(())
    }
}
