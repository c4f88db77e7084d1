//! The IPAM servers that pools may name.
//!
//! The operator registers each with a [`Spec`]. A pool knows a provider only by name, so it never
//! carries a URL or a credential.

mod spec;

use std::{
    collections::{BTreeMap, HashSet},
    sync::atomic::{AtomicBool, Ordering},
};

use ferrule_api::{ipam::DEFAULT_PROVIDER, names::phrase};
use ferrule_proto::ipam::v1::{Lease, ListRequest, ListResponse, Pool, ipam_client::IpamClient};
use ferrule_service::{Channel, MAX_MESSAGE_BYTES, TlsArgs};
use sha2::{Digest, Sha256};
pub use spec::{Spec, SpecError};

/// How many addresses of one answer are stored, and so asked of the built-in provider. It keeps a
/// pass short, so that the first claims of a flood are bound before the last are stored.
pub const ADDRESSES_PER_BATCH: usize = 1000;

/// Why the providers cannot be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("the IPAM provider {0} is registered twice")]
    Repeated(String),
    #[error("cannot set up a client for the IPAM provider {name}")]
    Channel { name: String, source: ferrule_service::Error },
}

/// Why a provider's leases cannot be listed. The text stays the same while the cause does.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ListError(String);

/// The providers, by name.
pub struct Registry(BTreeMap<String, Provider>);

impl Registry {
    /// Connects to nothing yet. `default` is the URL of the default provider, unless one of `specs`
    /// has that name. Call this inside a runtime.
    pub fn new(default: Option<&str>, specs: &[Spec], tls: &TlsArgs) -> Result<Self, Error> {
        let default = default
            .filter(|_| specs.iter().all(|spec| spec.name != DEFAULT_PROVIDER))
            .map(|url| Spec::new(DEFAULT_PROVIDER, url, ADDRESSES_PER_BATCH));
        let mut providers = BTreeMap::new();
        for spec in specs.iter().chain(&default) {
            if providers.insert(spec.name.clone(), Provider::new(spec, tls)?).is_some() {
                return Err(Error::Repeated(spec.name.clone()));
            }
        }
        Ok(Self(providers))
    }

    /// The provider of this name.
    pub fn get(&self, name: &str) -> Option<&Provider> {
        self.0.get(name)
    }

    /// Every provider.
    pub fn iter(&self) -> impl Iterator<Item = &Provider> {
        self.0.values()
    }
}

/// One server of the `Ipam` contract. It has a connection to itself, so it can delay no other.
pub struct Provider {
    spec: Spec,
    client: IpamClient<Channel>,
    keeps_records: AtomicBool,
}

impl Provider {
    fn new(spec: &Spec, tls: &TlsArgs) -> Result<Self, Error> {
        let channel = Channel::new(&spec.url, &spec.tls(tls))
            .map_err(|source| Error::Channel { name: spec.name.clone(), source })?;
        let client = IpamClient::new(channel.with_deadline(spec.timeout))
            .max_decoding_message_size(MAX_MESSAGE_BYTES);
        Ok(Self { spec: spec.clone(), client, keeps_records: AtomicBool::new(false) })
    }

    /// The name by which pools choose it.
    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// What messages call it, between "the" and "service".
    pub fn title(&self) -> String {
        match self.name() {
            DEFAULT_PROVIDER => phrase::IPAM.into(),
            name => format!("{name} {}", phrase::IPAM),
        }
    }

    /// The most leases that one call may be about. It is never 0.
    pub fn batch(&self) -> usize {
        self.spec.batch
    }

    /// A client for one call.
    pub fn client(&self) -> IpamClient<Channel> {
        self.client.clone()
    }

    /// A digest of what decides where a pool's leases are kept: the URL and the pool's parameters.
    /// It is stored, so the way it is made must not change.
    pub fn digest(&self, parameters: &BTreeMap<String, String>) -> String {
        let mut hash = Sha256::new();
        let parameters = parameters.iter().flat_map(|(key, value)| [key, value]);
        for text in [&self.spec.url].into_iter().chain(parameters) {
            hash.update(format!("{}:{text}", text.len()));
        }
        let head = hash.finalize().into_iter().take(8);
        format!("{:016x}", head.fold(0, |sum: u64, byte| sum << 8 | u64::from(byte)))
    }

    /// Whether it keeps records of its leases. A no is not remembered, as another server may take
    /// the place of the built-in one at the same URL.
    pub async fn keeps_records(&self, pool: &Pool) -> Result<bool, ListError> {
        if !self.has_shown_records() && !self.page(pool, "").await?.stateless {
            self.keeps_records.store(true, Ordering::Relaxed);
        }
        Ok(self.has_shown_records())
    }

    /// Whether [`Self::keeps_records`] has said yes.
    pub fn has_shown_records(&self) -> bool {
        self.keeps_records.load(Ordering::Relaxed)
    }

    /// All of a pool's leases, or `None` if it keeps no records.
    pub async fn leases(&self, pool: &Pool) -> Result<Option<Vec<Lease>>, ListError> {
        let (mut leases, mut token, mut seen) = (Vec::new(), String::new(), HashSet::new());
        while seen.insert(token.clone()) {
            let page = self.page(pool, &token).await?;
            leases.extend(page.leases);
            if page.stateless || page.next_page_token.is_empty() {
                return Ok((!page.stateless).then_some(leases));
            }
            token = page.next_page_token;
        }
        Err(ListError(format!("the {} service lists the same page again", self.title())))
    }

    async fn page(&self, pool: &Pool, token: &str) -> Result<ListResponse, ListError> {
        let request = ListRequest { pool: Some(pool.clone()), page_token: token.into() };
        match self.client().list(request).await {
            Ok(response) => Ok(response.into_inner()),
            Err(status) => {
                Err(ListError(ferrule_service::describe(&phrase::service(&self.title()), &status)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn registry(default: &str, specs: &[&str]) -> Result<Registry, Error> {
        let specs: Vec<_> = specs.iter().map(|text| text.parse().unwrap()).collect();
        Registry::new(Some(default), &specs, &TlsArgs { plaintext: true, ..TlsArgs::default() })
    }

    #[tokio::test]
    async fn the_default_can_be_replaced_but_no_name_registered_twice() {
        let replaced = registry("unused", &["name=default,url=http://127.0.0.1:2"]).unwrap();
        assert_eq!(replaced.get("default").unwrap().spec.url, "http://127.0.0.1:2");
        let twice = registry("http://127.0.0.1:1", &["name=a,url=http://127.0.0.1:2"; 2]);
        assert!(matches!(twice, Err(Error::Repeated(name)) if name == "a"));
    }

    #[tokio::test]
    async fn the_digest_follows_the_url_and_the_parameters() {
        let digest = |url, key: &str, value: &str| {
            let registry = registry(url, &[]).unwrap();
            registry.get("default").unwrap().digest(&[(key.into(), value.into())].into())
        };
        // printf '18:http://127.0.0.1:12:ab1:c' | sha256sum
        let stored = digest("http://127.0.0.1:1", "ab", "c");
        assert_eq!(stored, "72ca24e07005459f");
        assert_ne!(digest("http://127.0.0.1:2", "ab", "c"), stored);
        assert_ne!(digest("http://127.0.0.1:1", "a", "bc"), stored);
    }
}
