//! Reads the objects that the rules judge.

use ferrule_api::{
    bmo::{BareMetalHost, HostDeployPolicy},
    capi,
    ipam::{IPAddress, IPClaim, IPPool},
    openshift,
    pages::{self, Part},
    v1beta2::{
        Metal3Cluster, Metal3Data, Metal3DataClaim, Metal3DataTemplate, Metal3Machine,
        Metal3Remediation,
    },
};
use kube::{
    Client, Resource,
    api::{ApiResource, DynamicObject, ListParams, VersionMatch},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{ObjectId, metadata::key};

/// A cluster's objects at one instant.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The one namespace that was read, if not all were.
    pub namespace: Option<String>,
    /// HostDeployPolicies, if they may be read.
    pub policies: Vec<HostDeployPolicy>,
    /// BareMetalHosts.
    pub hosts: Vec<BareMetalHost>,
    /// Metal3Clusters.
    pub clusters: Vec<Metal3Cluster>,
    /// Metal3Machines.
    pub machines: Vec<Metal3Machine>,
    /// Metal3Remediations.
    pub remediations: Vec<Metal3Remediation>,
    /// Metal3DataTemplates.
    pub data_templates: Vec<Metal3DataTemplate>,
    /// Metal3DataClaims.
    pub data_claims: Vec<Metal3DataClaim>,
    /// Metal3Data objects.
    pub data: Vec<Metal3Data>,
    /// IPPools.
    pub pools: Vec<IPPool>,
    /// IPClaims.
    pub ip_claims: Vec<IPClaim>,
    /// Metal3's IPAddresses.
    pub ip_addresses: Vec<IPAddress>,
    /// Cluster API's IPAddressClaims.
    pub capi_claims: Vec<capi::IPAddressClaim>,
    /// Cluster API's IPAddresses.
    pub capi_addresses: Vec<capi::IPAddress>,
    /// OpenShift's Machines, if those were read in place of Cluster API's kinds.
    pub openshift_machines: Option<Vec<openshift::Machine>>,
    /// Objects that could not be parsed, and so are in none of the lists.
    pub unreadable: Vec<Unreadable>,
    /// Optional kinds that the cluster does not serve, as `<plural>.<group>/<version>`.
    pub not_served: Vec<String>,
}

/// An object that could not be parsed.
#[derive(Clone, Debug)]
pub struct Unreadable {
    /// The object.
    pub object: ObjectId,
    /// What the parser said.
    pub problem: String,
}

/// Why a snapshot could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// A kind without which a clean result would mean nothing is not served.
    #[error("the cluster does not serve {0}")]
    NotServed(String),
    /// A list request failed.
    #[error("cannot list {resource}")]
    List {
        /// The kind, as `<plural>.<group>/<version>`.
        resource: String,
        /// The client's error.
        source: Box<kube::Error>,
    },
}

impl Snapshot {
    /// Lists one namespace, or all of them. It only reads, and reads no Secret.
    ///
    /// Every kind is listed at the same revision of the API server's store, so the snapshot shows
    /// a state that really existed, even while controllers write. The remediation and IPAM kinds
    /// may be absent from the cluster. A kind that is served only as v1beta1, as by CAPM3 up to
    /// v1.12, is read in that version.
    pub async fn read(client: Client, namespace: Option<&str>) -> Result<Self, ReadError> {
        let mut reader = Reader::new(client, namespace);
        Ok(Self {
            namespace: namespace.map(str::to_owned),
            machines: reader.required().await?,
            hosts: reader.required().await?,
            clusters: reader.required().await?,
            data_templates: reader.required().await?,
            data_claims: reader.required().await?,
            data: reader.required().await?,
            remediations: reader.optional().await?,
            pools: reader.optional().await?,
            ip_claims: reader.optional().await?,
            ip_addresses: reader.optional().await?,
            capi_claims: reader.optional().await?,
            capi_addresses: reader.optional().await?,
            policies: reader.if_permitted().await?,
            openshift_machines: None,
            unreadable: reader.unreadable,
            not_served: reader.not_served,
        })
    }

    /// Like [`Self::read`], for a cluster whose machines are OpenShift's.
    pub async fn read_openshift(
        client: Client,
        namespace: Option<&str>,
    ) -> Result<Self, ReadError> {
        let mut reader = Reader::new(client, namespace);
        Ok(Self {
            namespace: namespace.map(str::to_owned),
            openshift_machines: Some(reader.required().await?),
            hosts: reader.required().await?,
            remediations: reader.optional().await?,
            unreadable: reader.unreadable,
            not_served: reader.not_served,
            ..Self::default()
        })
    }

    /// How many machines it has, of either API.
    pub fn machine_count(&self) -> usize {
        self.machines.len() + self.openshift_machines.as_ref().map_or(0, Vec::len)
    }
}

pub(crate) struct Reader<'a> {
    client: Client,
    namespace: Option<&'a str>,
    /// That of the first list. All custom resources share one etcd, and so one revision counter.
    revision: Option<String>,
    unreadable: Vec<Unreadable>,
    not_served: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(client: Client, namespace: Option<&'a str>) -> Self {
        Self { client, namespace, revision: None, unreadable: vec![], not_served: vec![] }
    }

    async fn optional<K>(&mut self) -> Result<Vec<K>, ReadError>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned,
    {
        match self.required().await {
            Err(ReadError::NotServed(resource)) => {
                self.not_served.push(resource);
                Ok(Vec::new())
            }
            other => other,
        }
    }

    /// For a kind that only a site with shared hosts has, or gives the right to read.
    async fn if_permitted<K>(&mut self) -> Result<Vec<K>, ReadError>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned,
    {
        let is_forbidden =
            |error: &kube::Error| matches!(error, kube::Error::Api(it) if it.code == 403);
        match self.required().await {
            Err(ReadError::NotServed(_)) => Ok(Vec::new()),
            Err(ReadError::List { source, .. }) if is_forbidden(&source) => Ok(Vec::new()),
            other => other,
        }
    }

    async fn required<K>(&mut self) -> Result<Vec<K>, ReadError>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned,
    {
        let items = self.untyped(ApiResource::erase::<K>(&())).await?;
        Ok(items.into_iter().filter_map(|item| self.parse(&item)).collect())
    }

    /// The objects in this version, or else in v1beta1.
    pub async fn untyped(
        &mut self,
        resource: ApiResource,
    ) -> Result<Vec<DynamicObject>, ReadError> {
        match self.list(&resource).await {
            Err(current @ ReadError::NotServed(_)) if resource.version == "v1beta2" => {
                let api_version = format!("{}/v1beta1", resource.group);
                let older = ApiResource { version: "v1beta1".into(), api_version, ..resource };
                self.list(&older).await.map_err(|error| match error {
                    ReadError::NotServed(_) => current,
                    error => error,
                })
            }
            listed => listed,
        }
    }

    async fn list(&mut self, resource: &ApiResource) -> Result<Vec<DynamicObject>, ReadError> {
        let (path, mut params) =
            (DynamicObject::url_path(resource, self.namespace), ListParams::default());
        if let Some(revision) = &self.revision {
            params = params.at(revision).matching(VersionMatch::Exact);
        }
        let mut objects = Vec::new();
        let add = |mut object: DynamicObject| {
            object.metadata.managed_fields = None;
            objects.push(object);
        };
        let listed = pages::list(&self.client, &path, params, Part::Whole, add).await;
        let revision = listed.map_err(|error| list_error(resource, error))?;
        self.revision.get_or_insert(revision);
        Ok(objects)
    }

    fn parse<K>(&mut self, item: &DynamicObject) -> Option<K>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned,
    {
        current::<K>(json!(item))
            .and_then(|json| serde_json::from_value(json).map_err(|error| error.to_string()))
            .map_err(|problem| {
                let (namespace, name) = key(&item.metadata);
                let object = ObjectId::new::<K>(namespace, name);
                self.unreadable.push(Unreadable { object, problem });
            })
            .ok()
    }
}

/// The object in the version of `K`.
fn current<K: Resource<DynamicType = ()>>(mut json: Value) -> Result<Value, String> {
    let wanted = K::api_version(&());
    if json["apiVersion"] == *wanted {
        return Ok(json);
    }
    if K::group(&()) == ferrule_api::v1beta2::GROUP {
        return ferrule_api::convert(json, &wanted).map_err(|error| error.to_string());
    }
    // Cluster API's claims differ only in their conditions, which no rule reads.
    json.get_mut("status").and_then(Value::as_object_mut).and_then(|it| it.remove("conditions"));
    Ok(json)
}

fn list_error(resource: &ApiResource, error: kube::Error) -> ReadError {
    let resource = format!("{}.{}", resource.plural, resource.api_version);
    match error {
        // By code: an unknown group is answered in plain text, with no reason.
        kube::Error::Api(status) if status.code == 404 => ReadError::NotServed(resource),
        error => ReadError::List { resource, source: Box::new(error) },
    }
}
