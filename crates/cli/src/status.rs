//! `ferrule status`.

mod watch;

use ferrule_api::pages::Part;
use ferrule_explain::{Objects, Status};
use jiff::Timestamp;

use crate::{
    Failure, namespace,
    report::{self, Format},
};

#[derive(clap::Args)]
pub struct Args {
    /// Keep the report up to date. In a pipe, print it again whenever it changes
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    report: report::Args,
}

pub async fn run(Args { watch, report: args }: Args) -> Result<(), Failure> {
    let client = args.cluster.connect().await?;
    let namespace = args.namespace.as_deref();
    let mut objects = Objects::new(args.cluster.is_openshift(&client, namespace).await?);
    let mut queries = Status::queries(&objects, namespace);
    let mut versions = report::read(&client, &queries, Part::Whole, &mut objects).await?;
    if objects.has_none_in(namespace) {
        namespace::confirm(&client, namespace).await?;
    }
    if namespace.is_some() {
        let linked = Status::linked(&objects);
        let read = report::read(&client, &linked, Part::Whole, &mut objects).await?;
        for (query, version) in linked.into_iter().zip(read).filter(|(_, it)| it.is_some()) {
            queries.push(query);
            versions.push(version);
        }
    }
    if watch {
        return watch::run(&client, queries.into_iter().zip(versions), objects, args.output).await;
    }
    let now = Timestamp::now();
    let status = Status::of(&objects, now);
    let text = match args.output {
        Format::Text => status.text(report::look(), now),
        Format::Json => serde_json::to_string_pretty(&status)?,
    };
    report::print(&(text + "\n"))?;
    Ok(())
}
