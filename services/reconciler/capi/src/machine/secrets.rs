//! Finds Secrets that a host needs in order to boot, but that do not exist.
//!
//! A missing Secret does not stop the machine, as another controller may create it once the host is
//! known. The baremetal operator writes no image until all of them exist.

use ferrule_api::{
    ObjectRef,
    bmo::{BareMetalHost, HostState},
    names::{
        self, annotation,
        phrase::{HOST_SECRET, NAME_TAKEN},
    },
};
use ferrule_common::secret;
use ferrule_controller::{ApiError, Meta, Plan, View, Writer};
use ferrule_hosts::{SecretRefs, copies::Copies};

use super::{
    boot,
    observed::{MissingSecret, Observed},
    stage::Wait,
};

const FIELDS: [&str; 3] = ["userData", "metaData", "networkData"];

/// Checks the Secrets that the host has been given or, before that, those that the user has named.
pub async fn find_missing(
    observed: &Observed,
    view: View<'_>,
    writer: &Writer,
) -> Result<Vec<MissingSecret>, ApiError> {
    let (machine, host) = (&observed.metal3_machine, observed.binding.claimed());
    // Reading a Secret without a cluster label costs an API request. So check only machines that
    // have had to wait, which few do when many are created at once.
    let has_waited = machine.status.is_some() || host.is_some_and(|it| it.error().is_some());
    let secrets = match host {
        _ if machine.spec.provider_id.is_some() || !has_waited => return Ok(Vec::new()),
        Some(host) if *host.state() == HostState::Provisioned => return Ok(Vec::new()),
        Some(host) if host.has_deployment() => SecretRefs::given_to(host).into_array(),
        _ => named(observed),
    };
    let mut missing = Vec::new();
    for (field, secret) in secrets.into_iter().enumerate() {
        if let Some(ObjectRef { name, .. }) = secret.filter(|it| it.is_within(machine.namespace()))
            && !name.is_empty()
            && secret::read(view, writer, &name).await?.is_none()
        {
            missing.push(MissingSecret { field, name });
        }
    }
    Ok(missing)
}

/// Finds the host's references to rendered Secrets that are gone. CAPM3 leaves them behind when it
/// releases a host.
pub async fn find_stale(
    observed: &Observed,
    view: View<'_>,
    writer: &Writer,
) -> Result<Vec<String>, ApiError> {
    let Some(host) = observed.binding.paired().filter(|it| !it.has_deployment()) else {
        return Ok(Vec::new());
    };
    let mut stale = Vec::new();
    for secret in [&host.spec.meta_data, &host.spec.network_data].into_iter().flatten() {
        if names::is_rendered_secret(&secret.name)
            && secret.is_within(host.namespace())
            && secret::read(view.within(host.namespace()), writer, &secret.name).await?.is_none()
        {
            stale.push(secret.name.clone());
        }
    }
    Ok(stale)
}

fn bootstrap(observed: &Observed) -> Option<&str> {
    observed.owners.machine.as_ref()?.spec.bootstrap.data_secret_name.as_deref()
}

/// The Secrets that the user has named, without those that a controller is yet to create.
fn named(observed: &Observed) -> [Option<ObjectRef>; 3] {
    let (machine, wanted) = (&observed.metal3_machine, boot::secrets(observed));
    let own = |secret: &Option<ObjectRef>, rendered: fn(&str) -> String| {
        let is_rendered = |it: &ObjectRef| it.name == rendered(machine.name());
        secret.clone().filter(|it| machine.spec.data_template.is_none() || !is_rendered(it))
    };
    [
        bootstrap(observed).and(wanted.user_data),
        own(&machine.spec.meta_data, names::meta_data_secret),
        own(&machine.spec.network_data, names::network_data_secret),
    ]
}

/// The wait for the first missing Secret.
pub fn wait(observed: &Observed) -> Option<Wait> {
    Some(describe(observed, observed.missing_secrets.first()?))
}

fn describe(observed: &Observed, MissingSecret { field, name }: &MissingSecret) -> Wait {
    let spec = &observed.metal3_machine.spec;
    let own = [&spec.user_data, &spec.meta_data, &spec.network_data][*field];
    let says = |by: &str| format!("Secret {name}, named in {by}, does not exist");
    if *field == 0 && bootstrap(observed) == Some(name) {
        Wait::BootstrapSecret(says("the Machine's bootstrap.dataSecretName"))
    } else if own.as_ref().is_some_and(|it| it.name == *name) {
        Wait::Secret(says(&format!("the Metal3Machine's spec.{}", FIELDS[*field])))
    } else {
        Wait::Secret(says(&format!("{HOST_SECRET}.{}", FIELDS[*field])))
    }
}

/// Stores the copies that a shared host boots with, or says what prevents that.
pub fn copy(observed: &Observed, plan: &mut Plan) -> Result<(), Wait> {
    let Some(host) = observed.binding.shared() else { return Ok(()) };
    for write in observed.copies.writes() {
        plan.add([write]);
    }
    match &observed.copies {
        Copies::Unknown | Copies::Stored | Copies::Outdated(_) => Ok(()),
        // The host needs nothing more of this namespace.
        Copies::Off if host.has_deployment() => Ok(()),
        Copies::Off => Err(Wait::not_shared(host.namespace(), &observed.metal3_machine)),
        Copies::NoOriginal(name) => Err(missing(observed, name)),
        Copies::NameTaken(name) => Err(Wait::Secret(format!(
            "Secret {}/{name} is no copy of this machine's, and is left alone; {NAME_TAKEN}",
            host.namespace()
        ))),
    }
}

fn missing(observed: &Observed, name: &str) -> Wait {
    let is_it = |it: &Option<ObjectRef>| it.as_ref().is_some_and(|it| it.name == name);
    let field = boot::secrets(observed).into_array().iter().position(is_it).unwrap_or(0);
    describe(observed, &MissingSecret { field, name: name.to_owned() })
}

/// Copies a corrected Secret name to the host. This is safe, as the host cannot have booted with a
/// Secret that is missing.
pub fn correct(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) {
    let status = observed.metal3_machine.status.clone().unwrap_or_default();
    let ours = [status.user_data, status.meta_data, status.network_data];
    let wanted = boot::secrets(observed).into_array();
    // If the machine has a data template, do not clear the reference: data is not rendered for a
    // host that already has its image.
    let needs_none = observed.metal3_machine.spec.data_template.is_none()
        && !host.has_annotation(annotation::DISPLACED);
    let mut corrected = SecretRefs::given_to(host).into_array();
    for MissingSecret { field, name } in &observed.missing_secrets {
        let is_ours = ours[*field].as_ref().is_some_and(|it| it.name == *name);
        if wanted[*field].is_some() || is_ours && needs_none {
            corrected[*field].clone_from(&wanted[*field]);
        }
    }
    plan.add(observed.binding.correct_secrets(corrected));
}
