//! Metal3DataTemplates, and the binding of their claims to numbered Metal3Data.
//!
//! One pass serves all of a template's claims, so that they do not race for the lowest index.

mod claim;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use ferrule_api::{
    Time,
    bmo::BareMetalHost,
    names::{
        self,
        condition_type::{PAUSED, READY},
        finalizer, label, reason,
    },
    v1beta2::{IndexEntry, Metal3Data, Metal3DataClaim, Metal3DataTemplate, Metal3Machine},
};
use ferrule_common::{
    ClusterStates, ConditionValue, Lifecycle, Pause, SecretMeta, WatchFilter, lifecycle, some_of,
};
use ferrule_controller::{
    ApiError, Controller, Edit, Executor, Meta, Mode, Plan, Requeue, View, Write, Writer,
};
use ferrule_pools::Claim;
use futures::FutureExt;
use jiff::Timestamp;

use self::claim::ClaimState;
use crate::{index, still_running};

/// `status.indexes` is only informational, and is cut to the length that CAPM3's schema accepts.
const MAX_INDEXES_SHOWN: usize = 512;
/// The template's status is written at most this often.
const SUMMARY_INTERVAL: Duration = Duration::from_secs(1);

struct Observed {
    template: Option<Arc<Metal3DataTemplate>>,
    claims: Vec<ClaimState>,
    /// The indexes that Metal3Data hold.
    used: HashSet<i32>,
}

/// Which of the three CRDs are being removed.
#[derive(Clone, Copy, Default)]
struct Uninstalling {
    template: bool,
    claim: bool,
    data: bool,
}

/// Runs one pass for each template, and for each missing one that a claim or a Metal3Data names.
pub struct DataTemplateController {
    pub filter: WatchFilter,
}

impl Controller for DataTemplateController {
    const NAME: &'static str = "data_template";
    const MODE: Mode = Mode::Batch;

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let pass = view.pass;
        let writer = executor.management;
        let now = Timestamp::now();
        let observed = Observed::from_cache(view, &self.filter);
        if observed.template.is_none() && observed.claims.is_empty() {
            pass.forget();
            return Requeue::Idle;
        }
        let uninstalling = match observed.uninstalling(view, writer).await {
            Ok(uninstalling) => uninstalling,
            Err(error) => return Requeue::Failed(error.to_string()),
        };
        let template = observed.template.as_deref();
        let own = template.filter(|template| self.filter.acts_on(*template));
        if let Some(template) = own.filter(|template| !template.is_paused()) {
            match executor.apply(observed.guard(template, uninstalling)).await {
                Requeue::Idle => {}
                next => return next,
            }
        }

        let mut next = Requeue::Idle;
        if !template.is_some_and(Pause::is_paused) {
            let mut free = observed.free_indexes(view);
            let (observed, unchanged) = (&observed, &pass.unchanged);
            let unsettled = |claim_state: &&ClaimState| {
                claim_state.is_served && !unchanged.has(claim_state.inputs())
            };
            let claims: Vec<_> = observed.claims.iter().filter(unsettled).collect();
            let parts = claims.into_iter().map(|claim_state| {
                let mut plan = Plan::default();
                let standing =
                    claim::decide(claim_state, observed, uninstalling, &mut free, &mut plan);
                let report =
                    move |failure: Option<&str>| claim::report(claim_state, standing, failure, now);
                executor
                    .apply_and_report(plan, report)
                    .map(move |next| unchanged.record(claim_state.inputs(), next))
            });
            next = Executor::each(parts).await;
        }
        next.and(match own {
            None => Requeue::Idle,
            Some(template) if pass.due => {
                executor.apply(Plan::of(observed.summary(template, now))).await
            }
            Some(_) => Requeue::DelayStatus(SUMMARY_INTERVAL),
        })
    }
}

/// A host that may be using the addresses of this machine's data: one that names the machine, or
/// that has been given its Secrets.
pub fn running_host(
    view: View<'_>,
    machine: &str,
    data: &[Arc<Metal3Data>],
) -> Option<Arc<BareMetalHost>> {
    let recorded =
        data.iter().flat_map(|data| [&data.spec.meta_data, &data.spec.network_data]).flatten();
    let secrets = [names::meta_data_secret(machine), names::network_data_secret(machine)];
    let secrets = secrets.iter().chain(recorded.map(|secret| &secret.name));
    let on_record =
        |it: &str| data.iter().any(|data| data.label(label::HOST_NAMESPACE) == Some(it));
    running_as(view, machine, on_record)
        .or_else(|| secrets.flat_map(|name| view.find(index::SECRET, name)).next())
        .or_else(|| data.iter().find_map(|data| running_with_copies(view, machine, data)))
}

/// The shared host that the data was made for, if it has been given the machine's Secrets.
fn running_with_copies(
    view: View<'_>,
    machine: &str,
    data: &Metal3Data,
) -> Option<Arc<BareMetalHost>> {
    let (owner, host) = (data.label(label::HOST_NAMESPACE)?, data.label(label::HOST)?);
    ["metaData", "networkData"].into_iter().find_map(|field| {
        let copy = names::secret_copy(view.namespace(), machine, host, field);
        view.within(owner).find(index::SECRET, &copy).pop()
    })
}

/// A host that names the machine and is not idle. Anyone can write one in another namespace, so that
/// counts only if the machine asks for that namespace, or its data has it `on_record`.
pub fn running_as(
    view: View<'_>,
    machine: &str,
    on_record: impl Fn(&str) -> bool,
) -> Option<Arc<BareMetalHost>> {
    let is_asked = |namespace: &str| {
        view.get::<Metal3Machine>(machine)
            .is_some_and(|it| it.shared_namespace() == Some(namespace))
    };
    view.find::<BareMetalHost>(index::CONSUMER, machine).into_iter().find(|host| {
        let namespace = host.namespace();
        !host.is_idle() && (host.tenant().is_none() || on_record(namespace) || is_asked(namespace))
    })
}

/// Whether the Metal3Data is unused so far: it has no status, no IP claim and no Secret.
pub fn is_blank(view: View<'_>, data: &Metal3Data) -> bool {
    let names = [&data.spec.meta_data, &data.spec.network_data].into_iter().flatten();
    let mut secrets = names.filter_map(|secret| view.get::<SecretMeta>(&secret.name));
    // Check both, as a restore may strip the ownerRef and CAPM3's Secrets lack the label.
    let is_its_own = |secret: Arc<SecretMeta>| {
        secret.owner::<Metal3Data>().is_some_and(|owner| owner.name == data.name())
            || secret.label(label::DATA) == Some(&names::label_value(data.name()))
    };
    // An earlier machine's claim may have outlived a Metal3Data of this name.
    let machine = data.spec.claim.as_ref().map(|claim| names::label_value(&claim.name));
    let is_its_machines = |claim: &Claim| {
        claim.label(label::MACHINE).is_none_or(|it| Some(it) == machine.as_deref())
            && still_running::keeper(claim).is_none()
    };
    data.status.is_none()
        && !Claim::find(view, index::DATA, data.name()).iter().any(is_its_machines)
        && !secrets.any(is_its_own)
}

impl Observed {
    fn from_cache(view: View<'_>, filter: &WatchFilter) -> Self {
        let name = &view.pass.key.name;
        let claims = view.find::<Metal3DataClaim>(index::TEMPLATE, name);
        let all_data = view.find::<Metal3Data>(index::TEMPLATE, name);
        let mut members: BTreeMap<&str, (_, Vec<_>)> =
            claims.iter().map(|claim| (claim.name(), (Some(claim.clone()), Vec::new()))).collect();
        for data in &all_data {
            let claim = data.spec.claim.as_ref().map_or("", |claim| &claim.name);
            members.entry(claim).or_default().1.push(data.clone());
        }
        let used = all_data.iter().map(|data| data.spec.index.unwrap_or(0)).collect();
        let mut clusters = ClusterStates::new(view);
        let claims = members.into_iter().map(|(name, (claim, data))| {
            ClaimState::observe(view, filter, &mut clusters, name.to_owned(), claim, data)
        });
        let mut claims: Vec<_> = claims.collect();
        claims.sort_by_cached_key(|it| it.claim.as_ref().and_then(|claim| claim.created()));
        Self { template: view.subject(), claims, used }
    }

    async fn uninstalling(
        &self,
        view: View<'_>,
        writer: &Writer,
    ) -> Result<Uninstalling, ApiError> {
        let template = self.template.iter().any(|it| it.is_deleting());
        let claim = self.claims.iter().flat_map(|it| &it.claim).any(|it| it.is_deleting());
        let data = self.claims.iter().flat_map(|it| &it.data).any(|it| it.is_deleting());
        Ok(Uninstalling {
            template: template
                && lifecycle::is_uninstalling::<Metal3DataTemplate>(view, writer).await?,
            claim: claim && lifecycle::is_uninstalling::<Metal3DataClaim>(view, writer).await?,
            data: data && lifecycle::is_uninstalling::<Metal3Data>(view, writer).await?,
        })
    }

    /// Keeps the finalizer on the template for as long as it is live or used.
    fn guard(&self, template: &Metal3DataTemplate, uninstalling: Uninstalling) -> Plan {
        Plan::of(match Lifecycle::of(template, uninstalling.template) {
            Lifecycle::Live => Write::patch("add the finalizer", template, |template| {
                template.metadata.add_finalizer(finalizer::DATA_TEMPLATE);
            }),
            Lifecycle::Deleting if !self.claims.is_empty() => None,
            Lifecycle::Deleting | Lifecycle::MoveOrUninstall => {
                Write::patch("remove the finalizer", template, |template| {
                    template.metadata.remove_finalizer(finalizer::DATA_TEMPLATE);
                })
            }
        })
    }

    /// The indexes that a new claim may take, lowest first.
    fn free_indexes<'a>(&'a self, view: View<'a>) -> impl Iterator<Item = i32> + 'a {
        // A claim whose Metal3Data was removed by force gets the same one back.
        let promised: HashSet<_> = self.claims.iter().filter_map(ClaimState::lost_index).collect();
        (0..i32::MAX)
            .filter(move |index| !self.used.contains(index) && !promised.contains(index))
            .filter(move |&index| {
                let name = names::data(&view.pass.key.name, index);
                // IP claims that outlived their Metal3Data still belong to a machine, and have the
                // names that this index would need.
                let is_held = |claim: &Claim| {
                    claim.has_finalizer(finalizer::DATA) && claim.label(label::MACHINE).is_some()
                };
                view.get::<Metal3Data>(&name).is_none()
                    && !Claim::find(view, index::DATA, &name).iter().any(is_held)
            })
    }

    fn summary(&self, template: &Metal3DataTemplate, now: Timestamp) -> Option<Write> {
        let named = self.claims.iter().filter(|claim_state| !claim_state.name.is_empty());
        let mut indexes: Vec<_> = named
            .filter_map(|claim_state| {
                let index = claim_state
                    .data
                    .iter()
                    .min_by_key(|data| data.is_deleting())?
                    .spec
                    .index
                    .unwrap_or(0);
                Some(IndexEntry { name: claim_state.name.clone(), index })
            })
            .collect();
        indexes.sort_by_key(|entry| entry.index);
        indexes.truncate(MAX_INDEXES_SHOWN);
        let ready = if template.is_deleting() {
            let users = some_of(self.claims.iter().map(|claim_state| &*claim_state.name));
            ConditionValue::no(
                reason::DELETING,
                format!("waiting for the claims and data of {users} to go"),
            )
        } else {
            ConditionValue::yes(reason::READY)
        };
        let paused = ConditionValue::paused(template.is_paused());
        Write::status("update the status", template, |template| {
            let status = template.status.get_or_insert_default();
            if status.indexes != indexes || status.last_updated.is_none() {
                (status.indexes, status.last_updated) = (indexes, Some(Time(now)));
            }
            ready.set(READY, &mut status.conditions, &template.metadata, now);
            paused.set(PAUSED, &mut status.conditions, &template.metadata, now);
        })
    }
}
