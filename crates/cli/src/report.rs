//! What `ferrule status`, `explain` and `hosts` share: their flags, their reading and their output.

use std::{
    cell::RefCell,
    collections::BTreeSet,
    io::{self, IsTerminal, Write},
};

use ferrule_api::pages::{self, Part};
use ferrule_explain::{FindError, Kind, Look, Objects, Query, Unseen};
use futures::future::try_join_all;
use kube::{Client, api::ListParams};

use crate::{Failure, cluster, namespace, unseen::unseen};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    pub cluster: cluster::Args,
    /// Read only this namespace [default: all]
    #[arg(short, long, value_name = "NAME", value_parser = crate::namespace::parse)]
    pub namespace: Option<String>,
    /// The form of the report
    #[arg(short, long, value_enum, default_value_t = Format::Text, value_name = "FORMAT")]
    pub output: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Adds what `queries` ask for to `objects`, and returns the resourceVersion of each list that
/// could be read. Only the machines must be.
pub async fn read(
    client: &Client,
    queries: &[Query],
    part: Part,
    objects: &mut Objects,
) -> Result<Vec<Option<String>>, Failure> {
    let objects = RefCell::new(objects);
    let lists = queries.iter().map(async |query| {
        let kind = query.kind;
        let put = |object| objects.borrow_mut().put(kind, object);
        let error = match list(client, query, part, put).await {
            Ok(version) => return Ok(Some(version)),
            Err(error) => error,
        };
        if query.is_linked && unseen(&error) == Unseen::Forbidden {
            objects.borrow_mut().closed.extend(query.namespace.clone());
            return Ok(None);
        }
        if kind == objects.borrow().machine_kind() {
            return Err(unlisted(&unseen(&error), kind, query.namespace.as_deref()));
        }
        objects.borrow_mut().unseen.insert(kind, unseen(&error));
        Ok(None)
    });
    Ok(try_join_all(lists).await?)
}

/// Reads what `wanted` asks for, given what has been read so far, until it asks for nothing new.
pub async fn follow(
    client: &Client,
    is_openshift: bool,
    wanted: impl Fn(&Objects) -> Vec<Query>,
) -> Result<Objects, Failure> {
    let (mut objects, mut asked) = (Objects::new(is_openshift), BTreeSet::new());
    loop {
        let mut queries = wanted(&objects);
        queries.retain(|query| asked.insert(query.clone()));
        if queries.is_empty() {
            return Ok(objects);
        }
        read(client, &queries, Part::Whole, &mut objects).await?;
    }
}

/// For a name that nothing has: the error with the nearest names, or else that its namespace is missing.
pub async fn suggest(client: &Client, is_openshift: bool, error: FindError) -> Failure {
    let FindError::Unknown { name, .. } = &error else { return error.into() };
    let mut names = Objects::new(is_openshift);
    let searched = async {
        read(client, &name.searches(&names), Part::Metadata, &mut names).await?;
        namespace::confirm(client, name.namespace().filter(|_| names.has_none_in(name.namespace())))
            .await
    };
    match searched.await {
        Ok(()) => name.find_host(&names).err().unwrap_or(error).into(),
        Err(failure) => failure,
    }
}

/// Fails unless a kind could be read.
pub fn require(objects: &Objects, kind: Kind, namespace: Option<&str>) -> Result<(), String> {
    objects.unseen.get(&kind).map_or(Ok(()), |why| Err(unlisted(why, kind, namespace)))
}

fn unlisted(why: &Unseen, kind: Kind, namespace: Option<&str>) -> String {
    let resource = kind.resource();
    let owner = match kind {
        Kind::Host => "the baremetal operator",
        Kind::OpenShiftMachine => "OpenShift's Machine API",
        _ => "Ferrule",
    };
    match (why, namespace) {
        (Unseen::NotServed, _) => {
            format!("the cluster does not serve {resource}: is {owner} installed in it?")
        }
        (Unseen::Forbidden, Some(namespace)) => {
            format!("you may not list {resource} in namespace {namespace}")
        }
        (Unseen::Forbidden, None) => {
            format!("you may not list {resource} in all namespaces: name one with -n")
        }
        (Unseen::Failed(cause), _) => format!("cannot list {resource}: {cause}"),
    }
}

pub async fn list(
    client: &Client,
    query: &Query,
    part: Part,
    each: impl FnMut(serde_json::Value),
) -> kube::Result<String> {
    let (field_selector, label_selector) = (query.fields.clone(), query.labels.clone());
    let params = ListParams { field_selector, label_selector, ..ListParams::default() };
    pages::list(client, &query.kind.url_path(query.namespace.as_deref()), params, part, each).await
}

/// How text is to look on standard output, by NO_COLOR, CLICOLOR_FORCE and TERM.
pub fn look() -> Look {
    let color = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    Look { color, width: screen().map(|(_, columns)| columns), height: None }
}

/// The rows and columns of standard output, if it is a terminal.
pub fn screen() -> Option<(usize, usize)> {
    let size = console::Term::stdout().size_checked().filter(|_| io::stdout().is_terminal());
    size.map(|(rows, columns)| (rows.into(), columns.into()))
}

/// Says whether anyone still reads. A reader such as `head` may leave when it has seen enough.
pub fn print(text: &str) -> io::Result<bool> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

/// Text that may quote a cluster or a file, with nothing that a terminal would obey.
pub fn harmless(line: &str) -> String {
    line.replace(char::is_control, "\u{fffd}")
}
