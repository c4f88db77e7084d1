//! `ferrule explain`. It reads one machine's objects by name, so the fleet's size does not matter.

use std::collections::BTreeSet;

use ferrule_api::pages::Part;
use ferrule_explain::{Explanation, FindError, Name, Objects};
use jiff::Timestamp;

use crate::{
    Failure, namespace,
    report::{self, Format},
};

#[derive(clap::Args)]
pub struct Args {
    /// The name of a Machine or a Metal3Machine, as NAME or NAMESPACE/NAME
    machine: String,
    #[command(flatten)]
    report: report::Args,
}

pub async fn run(Args { machine, report: args }: Args) -> Result<(), Failure> {
    let name = Name::parse(&machine, args.namespace.as_deref())?;
    let client = args.cluster.connect().await?;
    let (mut objects, mut asked) = (Objects::default(), BTreeSet::new());
    loop {
        let mut queries = name.queries(&objects);
        queries.retain(|query| asked.insert(query.clone()));
        if queries.is_empty() {
            break;
        }
        report::read(&client, &queries, Part::Whole, &mut objects).await?;
    }
    let chain = match name.find(&objects) {
        Err(unknown @ FindError::Unknown { .. }) => {
            let mut names = Objects::default();
            report::read(&client, &name.searches(), Part::Metadata, &mut names).await?;
            if names.has_none_in(name.namespace()) {
                namespace::confirm(&client, name.namespace()).await?;
            }
            return Err(name.find(&names).err().unwrap_or(unknown).into());
        }
        found => found?,
    };
    let now = Timestamp::now();
    let mut explanation = Explanation::of(&chain, now);
    explanation.add_kubectl_flags(&args.cluster.for_kubectl());
    let text = match args.output {
        Format::Text => explanation.text(report::look(), now),
        Format::Json => serde_json::to_string_pretty(&explanation)?,
    };
    report::print(&(text + "\n"))?;
    Ok(())
}
