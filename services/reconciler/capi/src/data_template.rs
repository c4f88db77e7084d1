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
    names::{self, finalizer, label},
    v1beta2::{IndexEntry, Metal3Data, Metal3DataClaim, Metal3DataTemplate},
};
use futures::FutureExt;
use jiff::Timestamp;

use self::claim::Account;
use crate::{
    address::Claim,
    args::Settings,
    cache::{ClusterStates, View},
    condition::{PAUSED, READY, Verdict, some_of},
    context::Context,
    engine::{ApiError, Effects, Next, Pass, Plan, Write},
    host::{self, still_running},
    index,
    life::{self, Life},
    meta::{Edit, Meta},
    secret::SecretMeta,
};

/// `status.indexes` is only a view. This is as much of it as CAPM3's schema would take back.
const MAX_INDEXES_SHOWN: usize = 512;
/// A summary is written at most this often.
const SUMMARY_INTERVAL: Duration = Duration::from_secs(1);

struct Observed {
    template: Option<Arc<Metal3DataTemplate>>,
    accounts: Vec<Account>,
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

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let (view, effects, now) = (context.view(pass), context.effects(pass), Timestamp::now());
    let observed = Observed::from_cache(view, &context.settings);
    if observed.template.is_none() && observed.accounts.is_empty() {
        pass.forget();
        return Next::Idle;
    }
    let uninstalling = match observed.uninstalling(context, pass).await {
        Ok(uninstalling) => uninstalling,
        Err(error) => return Next::Failed(error.to_string()),
    };
    let template = observed.template.as_deref();
    let own = template.filter(|template| context.settings.acts_on(*template));
    if let Some(template) = own.filter(|template| !template.is_paused()) {
        match effects.apply(observed.guard(template, uninstalling)).await {
            Next::Idle => {}
            next => return next,
        }
    }

    let mut next = Next::Idle;
    if !template.is_some_and(Meta::is_paused) {
        let mut free = observed.free_indexes(view);
        let (observed, settled) = (&observed, &pass.settled);
        let unsettled = |account: &&Account| account.is_served && !settled.has(account.inputs());
        let accounts: Vec<_> = observed.accounts.iter().filter(unsettled).collect();
        let parts = accounts.into_iter().map(|account| {
            let mut plan = Plan::default();
            let standing = claim::decide(account, observed, uninstalling, &mut free, &mut plan);
            let report =
                move |failure: Option<&str>| claim::report(account, standing, failure, now);
            effects.conclude(plan, report).map(move |next| settled.note(account.inputs(), next))
        });
        next = Effects::each(parts).await;
    }
    next.and(match own {
        None => Next::Idle,
        Some(template) if pass.due => {
            effects.apply(Plan::of(observed.summary(template, now))).await
        }
        Some(_) => Next::Linger(SUMMARY_INTERVAL),
    })
}

/// A host that may be running with the addresses of this machine's data: one that names the machine,
/// or that has been given its Secrets.
pub fn running_host(
    view: View<'_>,
    machine: &str,
    data: &[Arc<Metal3Data>],
) -> Option<Arc<BareMetalHost>> {
    let recorded =
        data.iter().flat_map(|data| [&data.spec.meta_data, &data.spec.network_data]).flatten();
    let secrets = [names::meta_data_secret(machine), names::network_data_secret(machine)];
    let secrets = secrets.iter().chain(recorded.map(|secret| &secret.name));
    let naming = view.find::<BareMetalHost>(index::MACHINE, machine).into_iter();
    naming
        .chain(secrets.flat_map(|name| view.find(index::SECRET, name)))
        .find(|host| !host::is_idle(host))
}

/// Whether nothing has come of the data: it has no status, no IP claim and no Secret.
pub fn is_blank(view: View<'_>, data: &Metal3Data) -> bool {
    let names = [&data.spec.meta_data, &data.spec.network_data].into_iter().flatten();
    let mut secrets = names.filter_map(|secret| view.get::<SecretMeta>(&secret.name));
    // A restore may strip the ownerRef, and CAPM3's Secrets have no such label.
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
    fn from_cache(view: View<'_>, settings: &Settings) -> Self {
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
        let accounts = members.into_iter().map(|(name, (claim, data))| {
            Account::observe(view, settings, &mut clusters, name.to_owned(), claim, data)
        });
        let mut accounts: Vec<_> = accounts.collect();
        accounts.sort_by_cached_key(|it| it.claim.as_ref().and_then(|claim| claim.created()));
        Self { template: view.subject(), accounts, used }
    }

    async fn uninstalling(&self, context: &Context, pass: &Pass) -> Result<Uninstalling, ApiError> {
        let template = self.template.iter().any(|it| it.is_deleting());
        let claim = self.accounts.iter().flat_map(|it| &it.claim).any(|it| it.is_deleting());
        let data = self.accounts.iter().flat_map(|it| &it.data).any(|it| it.is_deleting());
        Ok(Uninstalling {
            template: template
                && life::is_uninstalling::<Metal3DataTemplate>(context, pass).await?,
            claim: claim && life::is_uninstalling::<Metal3DataClaim>(context, pass).await?,
            data: data && life::is_uninstalling::<Metal3Data>(context, pass).await?,
        })
    }

    /// Keeps the finalizer on the template for as long as it is live or used.
    fn guard(&self, template: &Metal3DataTemplate, uninstalling: Uninstalling) -> Plan {
        Plan::of(match Life::of(template, uninstalling.template) {
            Life::Live => Write::patch("add the finalizer", template, |template| {
                template.metadata.add_finalizer(finalizer::DATA_TEMPLATE);
            }),
            Life::Deleting if !self.accounts.is_empty() => None,
            Life::Deleting | Life::Leaving => {
                Write::patch("remove the finalizer", template, |template| {
                    template.metadata.remove_finalizer(finalizer::DATA_TEMPLATE);
                })
            }
        })
    }

    /// The indexes that a new claim may take, lowest first.
    fn free_indexes<'a>(&'a self, view: View<'a>) -> impl Iterator<Item = i32> + 'a {
        // A claim whose Metal3Data was removed by force gets the same one back.
        let promised: HashSet<_> = self.accounts.iter().filter_map(Account::lost_index).collect();
        (0..i32::MAX)
            .filter(move |index| !self.used.contains(index) && !promised.contains(index))
            .filter(move |&index| {
                let name = names::data(&view.pass.key.name, index);
                // IP claims that outlived their Metal3Data are still some machine's, names and all.
                let is_held = |claim: &Claim| {
                    claim.has_finalizer(finalizer::DATA) && claim.label(label::MACHINE).is_some()
                };
                view.get::<Metal3Data>(&name).is_none()
                    && !Claim::find(view, index::DATA, &name).iter().any(is_held)
            })
    }

    fn summary(&self, template: &Metal3DataTemplate, now: Timestamp) -> Option<Write> {
        let named = self.accounts.iter().filter(|account| !account.name.is_empty());
        let mut indexes: Vec<_> = named
            .filter_map(|account| {
                let index = account
                    .data
                    .iter()
                    .min_by_key(|data| data.is_deleting())?
                    .spec
                    .index
                    .unwrap_or(0);
                Some(IndexEntry { name: account.name.clone(), index })
            })
            .collect();
        indexes.sort_by_key(|entry| entry.index);
        indexes.truncate(MAX_INDEXES_SHOWN);
        let ready = if template.is_deleting() {
            let users = some_of(self.accounts.iter().map(|account| &*account.name));
            Verdict::no("Deleting", format!("waiting for the claims and data of {users} to go"))
        } else {
            Verdict::yes("Ready")
        };
        let paused = Verdict::paused(template.is_paused());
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
