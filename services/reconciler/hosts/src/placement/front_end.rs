//! What a front end asks of placement, and what placement needs from it.

use std::sync::Arc;

use ferrule_api::bmo::{BareMetalHost, HardwareData};
use ferrule_common::ServiceError;
use ferrule_controller::{Cache, Cached, Key, Meta, View};
use ferrule_proto::selector::v1::{HostRequest, SelectRequest};
use ferrule_service::trace::Parent;
use ferrule_wire::{selector as wire, selector::Candidate};
use jiff::Timestamp;

/// What only the front end knows about its machines.
pub trait FrontEnd: Send + Sync + 'static {
    /// The front end's kind of machine.
    type Consumer: Cached;
    /// What a host must fit besides the selector, such as a data template.
    type Template: Clone + PartialEq + Send + Sync;

    /// The machine's open trace, if it has one.
    fn trace(cache: &Cache, machine: &Key) -> Option<Parent>;

    /// Builds the request to host-selector, adding the groups that these machines are spread in.
    fn call(
        &self,
        view: View<'_>,
        requests: Vec<HostRequest>,
        hosts: Vec<Candidate<'_>>,
    ) -> SelectRequest;

    /// For each pair, why the template does not fit the host, if it does not.
    fn faults(
        &self,
        pairs: &[(&Self::Template, Hardware)],
    ) -> impl Future<Output = Result<Vec<Option<String>>, ServiceError>> + Send;
}

/// What a machine needs. `T` is a [`FrontEnd::Template`].
#[derive(Clone, Debug, PartialEq)]
pub struct Request<T> {
    /// The namespace whose hosts it wants. The caller has made sure that it may have them.
    pub namespace: Arc<str>,
    /// What host-selector is asked for. Its `unfit_hosts` identifies the template.
    pub wanted: HostRequest,
    /// What the host must also fit.
    pub template: Option<T>,
    /// When the machine began to wait. If hosts are scarce, the longest wait is served first.
    pub since: Option<Timestamp>,
}

/// The answer to a [`Request`]. `H` is the type that represents the host.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer<H = Arc<BareMetalHost>> {
    /// The machine may claim this host.
    Host(H),
    /// A host that is reserved for the machine's group will soon be ready.
    Soon(String),
    /// There is no host, or the service failed.
    Refused(String),
    /// The machine's selector makes no sense.
    Invalid(String),
    /// Like `Refused`, but the data template or the renderer is among the causes.
    Unfit(String),
}

/// What a data template can read about a host.
#[derive(Clone, PartialEq)]
pub struct Hardware {
    /// The host.
    pub host: Arc<BareMetalHost>,
    /// The host's HardwareData, if its status has no inspection data.
    pub data: Option<Arc<HardwareData>>,
}

impl Hardware {
    /// Pairs `host` with its HardwareData from the cache, if it needs that.
    pub fn observe(view: View<'_>, host: &Arc<BareMetalHost>) -> Self {
        Self { host: host.clone(), data: hardware_data(view, host) }
    }
}

/// The host's HardwareData, if its status has no inspection data, as after a move.
pub fn hardware_data(view: View<'_>, host: &BareMetalHost) -> Option<Arc<HardwareData>> {
    let is_needed = !wire::is_inspected(host) && view.cache.has::<HardwareData>();
    is_needed.then(|| view.within(host.namespace()).get(host.name())).flatten()
}
