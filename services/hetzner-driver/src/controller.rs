//! One pass for each host: show its state, do the next step, and show any fault.

use ferrule_api::names::{HETZNER, annotation, label};
use ferrule_controller::{
    Cache, Controller, Edit, Executor, Index, Key, Meta, Plan, Requeue, View, Write,
};
use ferrule_service::trace::Parent;
use jiff::Timestamp;
use k8s_openapi::{api::core::v1::Event, apimachinery::pkg::apis::meta::v1::Time};
use kube::{Resource, core::ObjectMeta};
use tokio::sync::Semaphore;

use crate::{
    args::Settings,
    host::Host,
    record::Record,
    robot::Robot,
    states::{self, Task},
    status::{self, Fault},
    work::{self, Stop, Work},
};

/// Hosts by their server's number, under the empty namespace.
const SERVER: Index = Index("server");
/// A real baremetal operator puts this on every host that it watches.
const OPERATORS_FINALIZER: &str = "baremetalhost.metal3.io";

pub fn register(cache: &mut Cache) {
    let hosts = cache.register::<Host>();
    hosts.label = Some(label::DRIVER);
    hosts.index_within(SERVER, |host| {
        Vec::from_iter(host.server().map(|it| Key::new("", &it.to_string())))
    });
}

pub struct Driver {
    robot: Robot,
    settings: Settings,
    turns: Semaphore,
}

impl Driver {
    pub fn new(robot: Robot, settings: Settings) -> Self {
        let turns = Semaphore::new(settings.max_concurrent_hosts.get().min(Semaphore::MAX_PERMITS));
        Self { robot, settings, turns }
    }
}

impl Controller for Driver {
    const NAME: &'static str = "hetzner_host";

    fn trace(cache: &Cache, key: &Key) -> Option<Parent> {
        let (_, id) = Record::of(&*cache.store().peek(key)?).ok()?.trace()?;
        Some(Parent::root(id.0))
    }

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let host = view.subject::<Host>().filter(|it| {
            it.label(label::DRIVER) == Some(HETZNER)
                && !it.is_deleting()
                && !it.has_annotation(annotation::HOST_PAUSED)
        });
        let Some(host) = host else { return Requeue::Idle };
        if host.has_finalizer(OPERATORS_FINALIZER) {
            // The Event has one name, so that it is there once.
            drop(executor.attempt(&operator_event(&host)).await);
            return Requeue::Idle;
        }
        let report = async |host: &Host, fault: Option<Fault>| {
            executor.apply(Plan::of(status::show_fault(host, fault.as_ref()))).await
        };
        let record = match Record::of(&host) {
            Ok(record) => record,
            Err(cause) => return report(&host, Some(Fault::Other(cause))).await,
        };
        // Nothing is done to a server until its host shows the state that it is done in.
        let settle = || {
            Write::patch("drop the saved status", &*host, |it| {
                it.metadata.remove_annotation(annotation::HOST_STATUS)
            })
        };
        if let Some(write) = status::show_state(&host, &record).or_else(settle) {
            return executor.apply(Plan::of([write])).await;
        }
        if host.has_annotation(annotation::HOST_DETACHED) {
            return Requeue::Idle;
        }
        let twins = view.within("").find::<Host>(SERVER, &record.server.to_string());
        let task = match twins.iter().find(|it| it.key() != host.key()) {
            Some(twin) => Task::Refuse(format!(
                "host {} has the same server number, so neither is touched",
                twin.key()
            )),
            None => states::decide(&host, &record),
        };
        match task {
            Task::Rest => report(&host, None).await,
            Task::Refuse(cause) => report(&host, Some(Fault::Other(cause))).await,
            task => {
                let _turn = self.turns.acquire().await;
                let Self { robot, settings, .. } = self;
                let mut work = Work { robot, settings, executor, view, host, record };
                let (fault, pause) = match Box::pin(work::run(&mut work, task)).await {
                    Ok(()) | Err(Stop::Stored) => return Requeue::Again,
                    Err(Stop::Requeue(next)) => return next,
                    Err(Stop::Wait) => (None, settings.poll_interval),
                    Err(Stop::WaitForBoot) => (None, 3 * settings.poll_interval),
                    Err(Stop::Fault(fault)) => (Some(fault), settings.poll_interval),
                    Err(Stop::Unauthorized) => {
                        let name =
                            work.host.annotation(annotation::HETZNER_SECRET).unwrap_or_default();
                        let cause = format!(
                            "Robot has refused the username or password in Secret {name}; correct it"
                        );
                        (Some(Fault::Other(cause)), settings.poll_interval)
                    }
                    Err(Stop::Stuck(fault)) => (Some(fault), 15 * settings.poll_interval),
                };
                report(&work.host, fault).await.and(Requeue::After(pause))
            }
        }
    }
}

/// The status is that operator's, so only an Event can say it.
fn operator_event(host: &Host) -> Write {
    let (namespace, now) = (Some(host.namespace().to_owned()), Some(Time(Timestamp::now())));
    let event = Event {
        metadata: ObjectMeta {
            name: Some(format!("hetzner-driver.{}", host.uid())),
            namespace,
            ..<_>::default()
        },
        involved_object: host.object_ref(&()),
        type_: Some("Warning".into()),
        reason: Some("BaremetalOperatorActive".into()),
        message: Some(format!(
            "the Hetzner driver leaves this host alone, as it has the finalizer {OPERATORS_FINALIZER}. Take its namespace out of the baremetal operator's WATCH_NAMESPACE, and remove that finalizer"
        )),
        first_timestamp: now.clone(),
        last_timestamp: now,
        ..Event::default()
    };
    Write::create("record an Event", &event)
}
