//! `ferrule hosts cordon`, `uncordon` and `evacuate`. Each writes only annotations, so that Git can
//! hold the same.

use ferrule_api::{
    bmo::BareMetalHost,
    names::{self, annotation},
    openshift,
    v1beta2::Metal3Machine,
};
use ferrule_explain::{Kind, Name, Warning};
use ferrule_preview::plan::{self, Evacuation};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{DynamicObject, Patch, PatchParams},
    core::ApiResource,
};
use serde_json::json;

use crate::{Failure, cluster, namespace, render, report};

const MAX_REASON_BYTES: usize = 1024;

#[derive(clap::Args)]
#[group(skip)]
pub struct Target {
    /// The host, as NAME or NAMESPACE/NAME
    host: String,
    /// Say what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: cluster::Args,
    /// The host's namespace [default: the only one that has such a host]
    #[arg(short, long, value_name = "NAME", value_parser = namespace::parse)]
    namespace: Option<String>,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Cordon {
    #[command(flatten)]
    target: Target,
    /// Why, for others to read
    #[arg(long, value_name = "TEXT", value_parser = reason, allow_hyphen_values = true)]
    reason: Option<String>,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Evacuate {
    #[command(flatten)]
    cordon: Cordon,
    #[command(flatten)]
    reconciler: render::ReconcilerFlags,
}

fn reason(text: &str) -> Result<String, String> {
    if text.len() <= MAX_REASON_BYTES {
        Ok(text.into())
    } else {
        Err(format!("it may have {MAX_REASON_BYTES} bytes at most"))
    }
}

pub async fn cordon(args: Cordon) -> Result<(), Failure> {
    let session = Session::open(&args.target).await?;
    session.cordon(args.reason.as_deref()).await?;
    if let Some((namespace, machine)) = session.host.consumer_anywhere::<Metal3Machine>() {
        let machine =
            names::qualified(&session.host.namespace().unwrap_or_default(), namespace, machine);
        say(&format!(
            "Metal3Machine {machine} stays on it. To have it replaced, use ferrule hosts evacuate."
        ))?;
    } else if let Some(machine) = session.host.consumer::<openshift::Machine>() {
        say(&format!(
            "Machine {machine} stays on it. A health check without a remediation may still delete it."
        ))?;
    }
    Ok(())
}

pub async fn uncordon(target: Target) -> Result<(), Failure> {
    let session = Session::open(&target).await?;
    if session.host.maintenance().is_none() {
        return say(&format!("Host {} is not in maintenance.", session.name()));
    }
    session.annotate(&session.host, annotation::MAINTENANCE, None).await?;
    say(&format!("Host {} {} out of maintenance.", session.name(), session.is()))
}

pub async fn evacuate(Evacuate { cordon, reconciler }: Evacuate) -> Result<(), Failure> {
    let session = Session::open(&cordon.target).await?;
    if let Some(machine) = session.host.consumer::<openshift::Machine>() {
        let advice = format!(
            "OpenShift cannot be asked to replace a Machine. See where one would go with ferrule plan, cordon the host, and delete Machine {machine}, which wipes the host"
        );
        return Err(report::harmless(&advice).into());
    }
    let (host, namespace) = (session.host.name_any(), session.host.user_namespace());
    let mut site =
        crate::plan::cluster::read(&session.client, Some(namespace.into()), false).await?;
    let owner = session.host.tenant().and(session.host.metadata.namespace.as_deref());
    crate::plan::cluster::share(&session.client, &mut site, owner).await?;
    render::tell("warning", &site.warnings);
    let Evacuation { machine, plan, fate } =
        plan::evacuation(site, &host, reconciler.enable_bmh_name_based_preallocation)
            .map_err(|error| report::harmless(&error.to_string()))?;
    let (name, to) = (machine.name_any(), plan.hosts.first().map_or("", |it| &it.name));
    say(&format!("The replacement of Machine {name} would go to host {to}, or to an equal one."))?;
    plan.unchecked.iter().try_for_each(|what| say(&format!("Not checked: {what}.")))?;
    say(&format!(
        "The disks of {host} would be {}: {}.",
        crate::plan::rollout::in_words(fate.disks),
        fate.reason
    ))?;

    // The host first, or the replacement could take it again.
    let default = session.host.maintenance().is_none().then_some("evacuated");
    session.cordon(cordon.reason.as_deref().or(default)).await?;
    session
        .annotate(&machine, annotation::REMEDIATE_MACHINE, Some(annotation::MAINTENANCE))
        .await?;
    say(&format!("Cluster API {} asked to replace Machine {name}.", session.is()))
}

/// One host of a cluster, as it was read.
struct Session {
    client: Client,
    host: BareMetalHost,
    is_dry_run: bool,
}

impl Session {
    async fn open(target: &Target) -> Result<Self, Failure> {
        let name = Name::of_host(&target.host, target.namespace.as_deref())?;
        let client = target.cluster.connect().await?;
        let is_openshift = target.cluster.is_openshift(&client, name.namespace()).await?;
        let objects =
            report::follow(&client, is_openshift, |objects| name.queries(objects)).await?;
        report::require(&objects, Kind::Host, name.namespace())?;
        if is_openshift {
            let doubts = Warning::about(&objects, jiff::Timestamp::now()).into_iter();
            render::tell(
                "warning",
                &doubts.map(|it| report::harmless(&it.message)).collect::<Vec<_>>(),
            );
        }
        match name.find_host(&objects) {
            Ok(host) => Ok(Self { client, host: host.clone(), is_dry_run: target.dry_run }),
            Err(error) => Err(report::suggest(&client, is_openshift, error).await),
        }
    }

    fn name(&self) -> String {
        format!("{}/{}", self.host.namespace().unwrap_or_default(), self.host.name_any())
    }

    fn is(&self) -> &'static str {
        if self.is_dry_run { "would be" } else { "is" }
    }

    /// Without a reason, one that the host has stays.
    async fn cordon(&self, reason: Option<&str>) -> Result<(), Failure> {
        let reason = reason.or(self.host.maintenance()).unwrap_or_default();
        if self.host.maintenance() != Some(reason) {
            self.annotate(&self.host, annotation::MAINTENANCE, Some(reason)).await?;
        }
        say(&format!("Host {} {} in maintenance.", self.name(), self.is()))
    }

    async fn annotate<K: Resource<DynamicType = ()>>(
        &self,
        object: &K,
        key: &str,
        value: Option<&str>,
    ) -> Result<(), Failure> {
        if self.is_dry_run {
            return Ok(());
        }
        let (namespace, name) = (object.namespace().unwrap_or_default(), object.name_any());
        let api = Api::<DynamicObject>::namespaced_with(
            self.client.clone(),
            &namespace,
            &ApiResource::erase::<K>(&()),
        );
        // The UID keeps the patch off a newer object of the same name.
        let patch = json!({"metadata": {"uid": object.uid(), "annotations": {key: value}}});
        match api.patch(&name, &PatchParams::default(), &Patch::Merge(patch)).await {
            Err(kube::Error::Api(status)) => Err(report::harmless(&format!(
                "cannot annotate {} {name}: {}",
                K::kind(&()),
                status.message
            ))
            .into()),
            patched => Ok(patched.map(drop)?),
        }
    }
}

fn say(line: &str) -> Result<(), Failure> {
    Ok(report::print(&(report::harmless(line) + "\n")).map(drop)?)
}
