//! What a review needs to know besides its request. It is read past the caches, which lag, and
//! which a replica that does not lead lacks.

use std::{collections::HashMap, sync::Arc, time::Duration};

use ferrule_admission::{AddressEdit, Claimant, Deletion, Fault, Holder, runs_on};
use ferrule_api::{
    bmo::BareMetalHost,
    capi::{self, IPAddressClaim},
    ipam::{self, IPClaim, IPPool},
    names::{annotation, finalizer},
    v1beta2::Metal3Machine,
};
use futures::FutureExt;
use kube::{
    Api, Client, Resource,
    api::ListParams,
    core::{NamespaceResourceScope, ObjectMeta, PartialObjectMeta},
};
use serde::de::DeserializeOwned;
use tokio::{time::timeout, try_join};

use crate::{
    address::{Address, Claim, parse},
    engine::{Key, Kind, Raw, Store},
    meta::Meta,
};

const PAGE: u32 = 500;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error("the API server's answer took more than {} s", .0.as_secs())]
    Slow(Duration),
}

pub struct Lookup {
    /// Not the writer's, so that a review never waits behind the writes that wait for reviews.
    pub client: Client,
    pub pools: Arc<Store<IPPool>>,
    /// The only namespace that `pools` has, if so.
    pub watched: Option<String>,
}

impl Lookup {
    /// The hosts that a deletion would reach. `namespace` is the deleted object's.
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
        let name = machine.annotation(annotation::HOST).and_then(|it| it.rsplit('/').next());
        let host = self.get(&key.sibling(name.unwrap_or_default())).await?;
        Ok(host.filter(|host| runs_on(&machine, host)))
    }

    /// Judges an edit by who holds what in its namespace.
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

/// A kind that is not installed has no objects. One that cannot be parsed is skipped, as the caches do.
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

/// Who has an address of an IPPool. One that rests has no holder, and an orphan may have.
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
