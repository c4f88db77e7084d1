//! What the controllers share.

use std::sync::Arc;

use crate::{
    args::Settings,
    cache::{Cache, View},
    capacity::Measurements,
    control_planes::ControlPlanes,
    engine::{ApiError, Effects, Pass, Writer},
    machine::Brakes,
    placement::Placement,
    secret::SecretMeta,
    services::Services,
    telemetry::Journeys,
    workload::Workloads,
};

pub struct Context {
    pub settings: Settings,
    pub cache: Arc<Cache>,
    pub writer: Arc<Writer>,
    pub services: Services,
    pub placement: Placement,
    pub measurements: Measurements,
    pub workloads: Workloads,
    pub control_planes: ControlPlanes,
    pub brakes: Brakes,
    pub journeys: Journeys,
}

impl Context {
    pub fn new(
        settings: Settings,
        cache: Arc<Cache>,
        writer: Arc<Writer>,
        services: Services,
    ) -> Self {
        Self {
            workloads: Workloads::new(cache.clone(), writer.clone()),
            control_planes: ControlPlanes::new(writer.clone(), settings.namespace()),
            placement: Placement::default(),
            measurements: Measurements::default(),
            brakes: Brakes::default(),
            journeys: Journeys::new(),
            settings,
            cache,
            writer,
            services,
        }
    }

    pub fn view<'a>(&'a self, pass: &'a Pass) -> View<'a> {
        View { cache: &self.cache, pass }
    }

    pub fn effects<'a>(&'a self, pass: &'a Pass) -> Effects<'a> {
        Effects { pass, management: &self.writer, workload: None }
    }

    /// A Secret of the pass's namespace. Only those with a cluster label are cached.
    pub async fn secret(
        &self,
        pass: &Pass,
        name: &str,
    ) -> Result<Option<Arc<SecretMeta>>, ApiError> {
        match self.view(pass).get(name) {
            Some(secret) => Ok(Some(secret)),
            None => self.writer.read(&pass.key.sibling(name)).await,
        }
    }
}
