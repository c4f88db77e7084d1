//! Tells host placement what a Machine needs, and which Machines it is spread with.

use std::convert::Infallible;

use ferrule_api::openshift::Machine;
use ferrule_common::{ServiceError, index::ALL};
use ferrule_controller::{Cache, Key, Meta, View};
use ferrule_hosts::placement::{FrontEnd, Hardware, Request};
use ferrule_proto::selector::v1::{HostRequest, SelectRequest};
use ferrule_service::trace::Parent;
use ferrule_wire::{
    openshift::{self as wire, Wanted},
    selector::Candidate,
};

use crate::telemetry;

pub struct Machines;

impl FrontEnd for Machines {
    type Consumer = Machine;
    type Template = Infallible;

    fn trace(cache: &Cache, machine: &Key) -> Option<Parent> {
        telemetry::of_machine(cache, machine)
    }

    fn call(
        &self,
        view: View<'_>,
        requests: Vec<HostRequest>,
        hosts: Vec<Candidate<'_>>,
    ) -> SelectRequest {
        wire::select(requests, hosts, || view.find::<Machine>(ALL, ""))
    }

    /// A Machine has no template that a host could fail to fit.
    async fn faults(
        &self,
        pairs: &[(&Infallible, Hardware)],
    ) -> Result<Vec<Option<String>>, ServiceError> {
        Ok(vec![None; pairs.len()])
    }
}

pub fn request(machine: &Machine, wanted: &Wanted) -> Request<Infallible> {
    Request {
        namespace: machine.namespace().into(),
        wanted: wire::request(machine, wanted),
        template: None,
        since: machine.created(),
    }
}
