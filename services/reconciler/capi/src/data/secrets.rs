//! A Metal3Data's two Secrets. One that exists is never rewritten: a host may have booted from it.

use ferrule_api::{
    ObjectRef,
    names::{self, label, phrase, reason},
    v1beta2::{Metal3Data, Metal3DataTemplate, Metal3Machine},
};
use ferrule_common::SecretMeta;
use ferrule_controller::{Edit, Meta, Plan, View, Write, metadata};
use ferrule_proto::renderer::v1::Documents;
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::core::ObjectMeta;

use super::{
    Stop,
    observed::{Document, Observed, Slot},
};

/// One slot for each section of the template or, if that is missing, for each Secret in the spec.
pub fn slots(
    view: View<'_>,
    data: &Metal3Data,
    template: Option<&Metal3DataTemplate>,
    machine: &str,
) -> Vec<Slot> {
    let sections = template.map(|it| (it.spec.meta_data.is_some(), it.spec.network_data.is_some()));
    let all = [
        (
            Document::MetaData,
            sections.map(|it| it.0),
            &data.spec.meta_data,
            names::meta_data_secret(machine),
        ),
        (
            Document::NetworkData,
            sections.map(|it| it.1),
            &data.spec.network_data,
            names::network_data_secret(machine),
        ),
    ];
    let wanted =
        all.into_iter().filter(|(_, section, recorded, _)| section.unwrap_or(recorded.is_some()));
    wanted
        .map(|(document, _, recorded, default)| {
            let reference =
                recorded.clone().unwrap_or_else(|| ObjectRef::new(data.namespace(), &default));
            Slot { document, existing: view.get(&reference.name), reference }
        })
        .collect()
}

/// Puts the Secrets' names in the spec, before they are made.
pub fn record(observed: &Observed, data: &mut Metal3Data) {
    for slot in &observed.secrets {
        let field = match slot.document {
            Document::MetaData => &mut data.spec.meta_data,
            Document::NetworkData => &mut data.spec.network_data,
        };
        *field = Some(slot.reference.clone());
    }
}

enum Whose {
    Ours,
    /// It has no owner, or it was this Metal3Data's before a restore.
    Adoptable,
    /// Rendered for an earlier machine of this name, with addresses that may have been reallocated.
    Leftover,
    /// The user's own, which the machine names in place of the rendered one.
    Users,
    Anothers,
}

fn whose(observed: &Observed, secret: &SecretMeta) -> Whose {
    let (data, machine) = (&*observed.data, observed.metal3_machine.as_deref());
    let is_owner = |uid: &str| secret.owners().iter().any(|owner| owner.uid == uid);
    let supplied = machine.iter().flat_map(|it| [&it.spec.meta_data, &it.spec.network_data]);
    let is_supplied = supplied.flatten().any(|reference| reference.name == secret.name());
    let is_rendered = secret.label(label::MACHINE).is_some();
    let is_running = observed.running.is_some();
    let is_new = !is_running
        && !observed.is_ready()
        && machine.is_some_and(|machine| machine.spec.provider_id.is_none());
    let was_ours = secret.owner::<Metal3Data>().is_some_and(|owner| owner.name == data.name());

    if is_owner(data.uid()) {
        Whose::Ours
    } else if is_supplied {
        Whose::Users
    } else if machine.is_some_and(|machine| is_owner(machine.uid())) {
        Whose::Ours
    } else if secret.owners().is_empty() && is_rendered && is_new {
        Whose::Leftover
    } else if secret.owners().is_empty() || was_ours && is_running {
        Whose::Adoptable
    } else {
        Whose::Anothers
    }
}

/// Adopts the Secrets that can be adopted, and returns whether all of them exist.
pub fn keep(observed: &Observed, plan: &mut Plan) -> Result<bool, Stop> {
    let data = &*observed.data;
    for Slot { reference, existing, .. } in &observed.secrets {
        let name = &reference.name;
        if !reference.is_within(data.namespace()) {
            return Err(Stop::Failed(
                reason::INVALID_CONFIGURATION,
                format!("Secret {name} is in another namespace"),
            ));
        }
        let Some(secret) = existing.as_deref() else { continue };
        let in_use = |why| Err(Stop::Failed(reason::SECRET_IN_USE, format!("Secret {name} {why}")));
        match whose(observed, secret) {
            _ if secret.is_deleting() => return in_use("is being deleted; waiting for it to go"),
            Whose::Anothers => return in_use("belongs to another object; waiting for it to go"),
            Whose::Leftover => {
                // The host that boots from this Secret may not have been restored yet.
                observed.require_cluster()?;
                plan.add(Write::delete("delete an earlier machine's data", secret));
                return Err(Stop::Silent);
            }
            Whose::Adoptable if !data.is_deleting() => {
                plan.patch("adopt the Secret", secret, |secret| {
                    secret.metadata.set_owner(metadata::controlled_by(data));
                    label_cluster(data, &mut secret.metadata);
                });
            }
            Whose::Ours | Whose::Users | Whose::Adoptable => {}
        }
    }
    Ok(observed.secrets.iter().all(|slot| slot.existing.is_some()))
}

fn label_cluster(data: &Metal3Data, secret: &mut ObjectMeta) {
    if let Some(cluster) = data.label(label::CLUSTER_NAME) {
        secret.set_label(label::CLUSTER_NAME, cluster);
    }
}

/// Creates the missing Secrets, and returns whether any were missing.
pub fn create(observed: &Observed, documents: &Documents, plan: &mut Plan) -> Result<bool, Stop> {
    let data = &*observed.data;
    // During foreground deletion of the Metal3Data, the garbage collector would delete a new
    // dependent at once, so the machine owns the Secret instead.
    let owner = match observed.metal3_machine.as_deref() {
        Some(machine) if data.has_finalizer(metadata::FOREGROUND_DELETION) => {
            metadata::controlled_by::<Metal3Machine>(machine)
        }
        _ => metadata::controlled_by(data),
    };
    let mut any = false;
    for slot in observed.secrets.iter().filter(|slot| slot.existing.is_none()) {
        let (key, text) = match slot.document {
            Document::MetaData => (names::META_DATA_KEY, &documents.meta_data),
            Document::NetworkData => (names::NETWORK_DATA_KEY, &documents.network_data),
        };
        let text = text.clone().ok_or_else(|| {
            Stop::Failed(
                reason::RENDER_FAILED,
                format!("{} gave no {key}", phrase::service(phrase::DATA_RENDERER)),
            )
        })?;
        let mut metadata = ObjectMeta {
            labels: None,
            ..metadata::child_of(data, &slot.reference.name, [owner.clone()], &[])
        };
        label_cluster(data, &mut metadata);
        metadata.set_label(label::MACHINE, &names::label_value(&observed.machine_name));
        metadata.set_label(label::DATA, &names::label_value(data.name()));
        let content = [(key.to_owned(), ByteString(text.into_bytes()))];
        let secret = Secret {
            metadata,
            type_: Some(names::SECRET_TYPE.into()),
            data: Some(content.into()),
            ..Secret::default()
        };
        any = plan.add([Write::create("store the rendered data", &secret)]);
    }
    Ok(any)
}

/// Deletes the Secrets directly. Left to the garbage collector they would outlast their addresses,
/// and after an orphaning deletion the next machine of this name could adopt them.
pub fn delete(observed: &Observed, plan: &mut Plan) {
    for secret in observed.secrets.iter().filter_map(|slot| slot.existing.as_deref()) {
        let is_ours = match whose(observed, secret) {
            Whose::Ours | Whose::Leftover => true,
            Whose::Adoptable => secret.label(label::MACHINE).is_some(),
            Whose::Users | Whose::Anothers => false,
        };
        plan.add(Write::delete("delete the rendered data", secret).filter(|_| is_ours));
    }
}
