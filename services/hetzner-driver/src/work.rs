//! The steps that talk to Robot and to a server. Whatever must not happen twice is stored first.

mod clean;
mod context;
mod inspect;
mod install;
mod power;
mod register;
mod rescue;
mod secrets;

use ferrule_api::names::annotation;
use ferrule_controller::Edit;

pub use self::context::{Stop, Work};
use self::secrets::Access;
use crate::{record::Record, states::Task};

pub async fn run(work: &mut Work<'_>, task: Task) -> Result<(), Stop> {
    match task {
        Task::Enter(state) => return work.enter(state).await,
        Task::Withdraw(state) if work.record.boot.is_none() => return work.enter(state).await,
        Task::Retry => {
            let record = Record { boot: None, ..work.record.clone() };
            return work
                .store_with(record, |it| it.metadata.remove_annotation(annotation::REBOOT))
                .await;
        }
        _ => {}
    }
    let access = secrets::access(work).await?;
    let outcome = if work.record.refused.as_ref() == Some(&access.version) {
        Err(Stop::Unauthorized)
    } else {
        on_the_server(work, &access, task).await
    };
    if let Err(Stop::Unauthorized) = outcome {
        // So that a restart does not cost another failed login.
        work.store(Record { refused: Some(access.version), ..work.record.clone() }).await?;
    }
    outcome
}

async fn on_the_server(work: &mut Work<'_>, access: &Access, task: Task) -> Result<(), Stop> {
    match task {
        Task::Withdraw(state) => {
            work.robot.account(&access.login).disarm(work.record.server).await?;
            work.enter(state).await
        }
        Task::Register => register::run(work, access).await,
        Task::Inspect => inspect::run(work, access).await,
        Task::Install => install::run(work, access).await,
        Task::Clean => clean::run(work, access).await,
        Task::Reboot => power::reboot(work, access).await,
        Task::Rest | Task::Refuse(_) | Task::Enter(_) | Task::Retry => Ok(()),
    }
}
