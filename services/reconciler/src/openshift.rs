//! Start-up with `--front-end openshift`: one namespace, one service, and no webhook.

use std::sync::Arc;

use ferrule_api::{names::phrase, openshift::names};
use ferrule_controller::{Cache, Manager, READ_TIMEOUT, leader::Election};
use ferrule_service::{Channel, serve_health};
use tokio::time::timeout;

use crate::{Args, Error, connector, leading};

pub async fn run(args: &Args, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
    let namespace = args.namespace().unwrap_or(names::NAMESPACE);
    let settings = ferrule_openshift::Settings {
        host_selector: Channel::new(&args.host_selector, &args.tls)
            .map_err(|source| Error::Service { service: phrase::HOST_SELECTOR, source })?,
        deprovision_limit: args.max_concurrent_deprovisions,
    };
    let connect = connector(args).await?;
    let (mut cache, mut writer) = (Cache::default(), connect()?);
    ferrule_openshift::register(&mut cache);
    cache.connect(&mut writer);
    let manager = Manager { cache: Arc::new(cache), writer: Arc::new(writer) };

    let health = serve_health(args.health_addr).map_err(Error::Health)?;
    let (own, deadline) = (connect()?, manager.writer.write_deadline.clone());
    let election = args.election.settings_for(namespace, names::LEASE)?;
    let election = election.map(|settings| Election::new(settings, health, own, deadline));
    let leading = leading();
    let work = async {
        leading.set(1);
        manager.cache.watch(&manager.writer.client(), Some(namespace));
        ferrule_openshift::start(&manager, settings).await;
    };
    tokio::select! {
        lost = Election::lead(election.as_ref(), work) => return Err(Error::LeaseLost(lost)),
        () = shutdown => {}
    }
    // The Lease is not released: OpenShift's own provider would take it at once, and it knows none of
    // Ferrule's brakes.
    drop(timeout(READ_TIMEOUT / 2, manager.writer.close()).await);
    Ok(())
}
