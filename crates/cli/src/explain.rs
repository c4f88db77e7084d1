//! `ferrule explain`. It reads one machine's objects by name, so the fleet's size does not matter.

use ferrule_explain::{FindError, Subject};
use jiff::Timestamp;

use crate::{
    Failure, namespace,
    report::{self, Format},
};

#[derive(clap::Args)]
pub struct Args {
    /// A Machine, Metal3Machine or host, as NAME or NAMESPACE/NAME, or an IP address
    subject: String,
    #[command(flatten)]
    report: report::Args,
}

pub async fn run(Args { subject, report: args }: Args) -> Result<(), Failure> {
    let subject = Subject::parse(&subject, args.namespace.as_deref())?;
    let client = args.cluster.connect().await?;
    let is_openshift = args.cluster.is_openshift(&client, subject.namespace()).await?;
    let objects = report::follow(&client, is_openshift, |objects| subject.queries(objects)).await?;
    let now = Timestamp::now();
    let mut found = match subject.report(&objects, now) {
        Err(error @ FindError::Unknown { .. }) => {
            return Err(report::suggest(&client, is_openshift, error).await);
        }
        Err(error) if objects.has_none_in(subject.namespace()) => {
            namespace::confirm(&client, subject.namespace()).await?;
            return Err(error.into());
        }
        found => found?,
    };
    found.add_kubectl_flags(&args.cluster.for_kubectl());
    let text = match args.output {
        Format::Text => found.text(report::look(), now),
        Format::Json => serde_json::to_string_pretty(&found)?,
    };
    report::print(&(text + "\n"))?;
    Ok(())
}
