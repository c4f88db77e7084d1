//! Reads the other objects that an admission review depends on. Most come from the API server,
//! because the caches lag and a follower caches only IPPools.

use std::{collections::HashMap, sync::Arc, time::Duration};

use ferrule_admission::{AddressEdit, Claimant, Deletion, Fault, Holder, runs_on};
use ferrule_api::{
    bmo::{self, BareMetalHost},
    capi::{self, IPAddressClaim},
    ipam::{self, IPClaim, IPPool},
    names::{annotation, finalizer},
    v1beta2::Metal3Machine,
};
use ferrule_controller::{Key, Kind, Meta, Raw, Store};
use ferrule_pools::{Address, Claim};
use ferrule_wire::ipam::address as parse;
use futures::FutureExt;
use kube::{
    Api, Client, Resource,
    api::ListParams,
    core::{NamespaceResourceScope, ObjectMeta, PartialObjectMeta},
};
use serde::de::DeserializeOwned;
use tokio::{time::timeout, try_join};

const PAGE: u32 = 500;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error("the API server's answer took more than {} s", .0.as_secs())]
    Slow(Duration),
}

pub struct Lookup {
    /// A separate client. Writes wait for reviews, so a review must never queue behind writes.
    pub client: Client,
    pub pools: Arc<Store<IPPool>>,
    /// The only namespace that `pools` caches, if `--namespace` is set.
    pub watched: Option<String>,
}

impl Lookup {
    /// The hosts that a deletion would affect. `namespace` is that of the deleted object.
    pub async fn hosts(
        &self,
        deletion: &Deletion,
        namespace: &str,
    ) -> Result<Vec<ObjectMeta>, Error> {
        let list = async |namespace| {
            let api = Raw::<true>::api(&self.client, namespace, &Kind::of::<BareMetalHost>());
            let hosts = list::<PartialObjectMeta<BareMetalHost>, _>(api).await?;
            Ok(hosts.into_iter().map(|host| host.metadata).collect())
        };
        let hosts = async {
            match deletion {
                Deletion::Machine(name) => {
                    let host = self.host_of(&Key::new(namespace, name)).await?;
                    Ok(host.into_iter().map(|host| host.metadata).collect())
                }
                Deletion::Namespace(name) => list(Some(name.as_str())).await,
                Deletion::HostsCrd { .. } => list(None).await,
                Deletion::OwnCrd(_) => Ok(Vec::new()),
            }
        };
        within(deletion.deadline(), hosts).await
    }

    /// A host gets its image only after the machine names it, so the annotation is enough.
    async fn host_of(&self, key: &Key) -> kube::Result<Option<BareMetalHost>> {
        let Some(machine) = self.get::<Metal3Machine>(key).await? else { return Ok(None) };
        let is_chosen = |it: &str| it == &*key.namespace || Some(it) == machine.shared_namespace();
        let named = bmo::named_host(&machine.metadata).filter(|it| is_chosen(it.namespace));
        let Some(named) = named else { return Ok(None) };
        let host = self.get(&Key::new(named.namespace, named.name)).await?;
        Ok(host.filter(|host| runs_on(&machine, host)))
    }

    /// Validates an edit against the addresses that are in use in its namespace.
    pub async fn faults(&self, edit: &AddressEdit, namespace: &str) -> Result<Vec<Fault>, Error> {
        let faults = async {
            let is_cached = self.watched.as_ref().is_none_or(|it| it == namespace)
                && self.pools.listed().now_or_never().is_some();
            let pools = if is_cached {
                self.pools.peek_namespace(namespace)
            } else {
                self.list(namespace, |pool| pool).await?
            };
            if !edit.reaches(&pools) {
                return Ok(Vec::new());
            }
            let (claims, capi_claims, addresses, capi_addresses) = try_join!(
                self.list::<IPClaim, _>(namespace, Claim::Metal3),
                self.list::<IPAddressClaim, _>(namespace, Claim::Capi),
                self.list::<ipam::IPAddress, _>(namespace, Address::Metal3),
                self.list::<capi::IPAddress, _>(namespace, Address::Capi),
            )?;
            let (claims, addresses) =
                ([claims, capi_claims].concat(), [addresses, capi_addresses].concat());
            Ok(edit.faults(&pools, &holders(&claims, &addresses)))
        };
        within(AddressEdit::DEADLINE, Box::pin(faults)).await
    }

    async fn get<K>(&self, key: &Key) -> kube::Result<Option<K>>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        K: DeserializeOwned + Clone + std::fmt::Debug,
    {
        if !key.is_addressable() {
            return Ok(None);
        }
        Api::namespaced(self.client.clone(), &key.namespace).get_opt(&key.name).await
    }

    async fn list<K, T>(&self, namespace: &str, wrap: fn(Arc<K>) -> T) -> kube::Result<Vec<T>>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned,
    {
        let objects = list(<Raw>::api(&self.client, Some(namespace), &Kind::of::<K>())).await?;
        Ok(objects.into_iter().map(Arc::new).map(wrap).collect())
    }
}

/// Lists a kind, page by page. A missing CRD gives no objects. An object that cannot be parsed is
/// skipped, as it is in the caches.
async fn list<K: DeserializeOwned, const PARTIAL: bool>(
    api: Api<Raw<PARTIAL>>,
) -> kube::Result<Vec<K>> {
    let (mut params, mut objects) = (ListParams::default().limit(PAGE), Vec::new());
    loop {
        let page = match api.list(&params).await {
            Err(kube::Error::Api(status)) if status.code == 404 => return Ok(objects),
            page => page?,
        };
        objects.extend(page.items.iter().filter_map(|it| serde_json::from_str(it.json()).ok()));
        match page.metadata.continue_.filter(|token| !token.is_empty()) {
            Some(token) => params = params.continue_token(&token),
            None => return Ok(objects),
        }
    }
}

async fn within<T>(
    deadline: Duration,
    reads: impl Future<Output = kube::Result<T>>,
) -> Result<T, Error> {
    Ok(timeout(deadline, reads).await.map_err(|_| Error::Slow(deadline))??)
}

/// The holders of IPPool addresses. An address in its reuse delay has none. An IPAddress whose
/// claim is missing still counts, because it may be in use.
fn holders(claims: &[Claim], addresses: &[Address]) -> Vec<Holder> {
    let by_name: HashMap<_, _> = claims.iter().map(|it| ((it.flavor(), it.name()), it)).collect();
    let is_of_ip_pool = |address: &&Address| match address {
        Address::Metal3(_) => true,
        Address::Capi(address) => address.spec.pool_ref.is_ip_pool(),
    };
    let given = addresses.iter().filter(is_of_ip_pool).filter(|it| !it.is_released());
    let given = given
        .filter_map(|it| Some((it.ip()?, it.pool_name().into(), it.flavor(), it.claim_name())));
    let remembered = claims.iter().filter(|it| it.pool().is_ip_pool());
    let remembered = remembered
        .filter_map(|it| Some((it.remembered()?, it.pool().name, it.flavor(), it.name())));

    let holders = given.chain(remembered).map(|(address, pool, flavor, name)| {
        let claim = by_name.get(&(flavor, name));
        let others = claim.filter(|it| {
            !it.has_finalizer(finalizer::DATA) && !it.has_finalizer(finalizer::CLUSTER)
        });
        Holder {
            address,
            pool,
            kind: flavor.claim_kind(),
            claim: name.into(),
            cluster: claim.and_then(|it| it.cluster_name()).map(Into::into),
            claimant: others.map_or(Claimant::Ferrule, |it| Claimant::Other {
                requested: it.annotation(annotation::REQUESTED_ADDRESS).and_then(parse),
            }),
        }
    });
    let mut holders: Vec<_> = holders.collect();
    holders.sort_unstable();
    holders.dedup();
    holders
}
