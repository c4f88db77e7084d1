//! Gets a server into the rescue system, or says why it is not there.

use std::net::{Ipv4Addr, SocketAddr};

use ferrule_api::names::annotation;
use ferrule_controller::Meta;
use jiff::Timestamp;

use super::{
    context::{Stop, Work},
    power, register,
    secrets::Access,
};
use crate::{
    boot::{Boot, MAX_RESETS, Step, is_over},
    record::Record,
    ssh::{Error, Session},
    status::Fault,
};

/// A session with the rescue system, whose host key is pinned. Until there is one, it takes the next step
/// towards it.
pub async fn enter(work: &mut Work<'_>, access: &Access) -> Result<Session, Stop> {
    if work.record.host_key.is_none() {
        boot(work, access).await?;
        return Err(Stop::Stored);
    }
    let (record, now) = (work.record.clone(), Timestamp::now());
    let error = match pinned(work, access).await? {
        Ok(session) if record.silent_since.is_none() => return Ok(session),
        Ok(_) => {
            return work
                .store(Record { silent_since: None, ..record })
                .await
                .and(Err(Stop::Stored));
        }
        Err(error) => error,
    };
    // It may have been rebooted by hand, with no system to boot. But an install gets all its time.
    let is_installing =
        record.install.as_ref().is_some_and(|it| !matches!(it.end, Some((_, Err(_)))));
    let patience =
        if is_installing { work.settings.install_timeout } else { work.settings.boot_timeout };
    let since = record.silent_since.unwrap_or(now);
    if !has_left(&error) && !is_over(since, patience, now) {
        work.store(Record { silent_since: Some(since), ..record }).await?;
        return Err(unreachable(work, access, &error));
    }
    let lost = Err(format!("the rescue system was lost during the install: {error}"));
    let record = if is_installing { record.after_install(lost, now) } else { record };
    work.store(Record { host_key: None, silent_since: None, ..record }).await?;
    Err(Stop::Stored)
}

/// Whether another system answers than the one that was pinned.
pub fn has_left(error: &Error) -> bool {
    matches!(error, Error::OtherHostKey | Error::KeyRefused)
}

pub async fn pinned(work: &Work<'_>, access: &Access) -> Result<Result<Session, Error>, Stop> {
    match &work.record.host_key {
        Some(key) => log_in(work, access, vec![key.clone()]).await,
        None => Ok(Err(Error::OtherHostKey)),
    }
}

fn socket(work: &Work<'_>) -> SocketAddr {
    (work.record.address.unwrap_or(Ipv4Addr::UNSPECIFIED), work.settings.ssh_port).into()
}

async fn log_in(
    work: &Work<'_>,
    access: &Access,
    known: Vec<String>,
) -> Result<Result<Session, Error>, Stop> {
    work.record.address.ok_or_else(|| Stop::fault("its address is not known"))?;
    let (user, patience) = (&work.settings.ssh_user, work.settings.ssh_timeout);
    Ok(Session::open(socket(work), user, &access.identity, known, patience).await)
}

/// The first login after a boot, which pins the host key. Only here does the host name count: installimage
/// changes it.
async fn pin(work: &mut Work<'_>, access: &Access, boot: Boot) -> Result<(), Stop> {
    let is_early =
        boot.booted_at.is_some_and(|it| !is_over(it, work.settings.boot_timeout, Timestamp::now()));
    match log_in(work, access, boot.host_keys.clone()).await? {
        Ok(session)
            if work.ssh(&session, "read the host name", "hostname", "").await?.trim()
                == "rescue" =>
        {
            work.store(Record {
                boot: None,
                host_key: Some(session.host_key),
                ..work.record.clone()
            })
            .await
        }
        Ok(_) | Err(Error::OtherHostKey) => {
            // Robot may publish a boot's keys only after a while.
            let host_keys = if is_early {
                work.robot.account(&access.login).host_keys(work.record.server).await?
            } else {
                Vec::new()
            };
            if !host_keys.is_empty() {
                work.store(Record {
                    boot: Some(Boot { host_keys, ..boot }),
                    ..work.record.clone()
                })
                .await?;
            }
            Err(unreachable(work, access, &Error::OtherHostKey))
        }
        Err(Error::Closed) if is_early => Err(Stop::Wait),
        Err(error) => Err(unreachable(work, access, &error)),
    }
}

async fn boot(work: &mut Work<'_>, access: &Access) -> Result<(), Stop> {
    let (robot, server, now) =
        (work.robot.account(&access.login), work.record.server, Timestamp::now());
    let (record, boot) = (work.record.clone(), work.record.boot.clone().unwrap_or_default());
    let with = |boot| Record { boot: Some(boot), ..record.clone() };
    let next = boot.next(work.settings, now);
    if next == Step::Reset {
        // Robot is not even asked for the sake of a reset that cannot be sent.
        power::may_reset(work, access).await?;
    }
    let step = match next {
        Step::Ask => boot.after(robot.is_armed(server).await?, work.settings, Timestamp::now()),
        // Someone else has rebooted it meanwhile. A reset would now boot from its disks.
        Step::Reset if !robot.is_armed(server).await? => Step::RecordBoot,
        step => step,
    };
    match step {
        Step::Arm => {
            power::may_reset(work, access).await?;
            let (_, address) = register::look_up(work, access).await?;
            robot.ensure_key(&access.identity.fingerprint, &access.identity.public).await?;
            // Stored as long expired, so that whoever gives up on the boot disarms it.
            let unarmed = Boot { resets: boot.resets, ..Boot::default() };
            work.store(Record { address: Some(address), ..with(unarmed.clone()) }).await?;
            robot.disarm(server).await?;
            work.as_leader()?;
            if let Err(error) = robot.arm(server, &access.identity.fingerprint).await {
                return Err(power::declined(work, work.record.clone(), error).await);
            }
            work.store(Record {
                boot: Some(Boot { armed_at: now, ..unarmed }),
                ..work.record.clone()
            })
            .await
        }
        Step::Reset => {
            let intent = Boot { resets: boot.resets + 1, reset_at: Some(now), ..boot.clone() };
            power::reset(work, access, with(intent), boot.resets == 0).await
        }
        Step::RecordBoot => {
            let host_keys = robot.host_keys(server).await?;
            work.store(with(Boot { booted_at: Some(now), host_keys, ..boot })).await
        }
        Step::LogIn => pin(work, access, boot).await,
        Step::Ask | Step::Wait => Err(Stop::WaitForBoot),
        Step::GiveUp => Err(Stop::Stuck(Fault::Other(format!(
            "it has not booted from the network after {MAX_RESETS} resets. Check its boot order, and annotate the host {} to try again",
            annotation::REBOOT
        )))),
    }
}

fn unreachable(work: &Work<'_>, access: &Access, error: &Error) -> Stop {
    let (socket, again) =
        (socket(work), format!("annotate the host {} to boot it again", annotation::REBOOT));
    let secret = work.host.annotation(annotation::HETZNER_SECRET).unwrap_or_default();
    let fact = match error {
        Error::Silent => format!(
            "does not answer from this Pod. If that lasts, a firewall drops SSH: check the cluster's egress rules, and the server's firewall in Robot. It goes on by itself once port {} is open",
            socket.port()
        ),
        Error::Closed => "refuses connections: sshd is not up, or a firewall rejects SSH".into(),
        Error::KeyRefused => {
            format!("refuses the key {} of Secret {secret}; {again}", access.identity.fingerprint)
        }
        Error::OtherHostKey => format!(
            "is another system, by its host key or its name. Nothing is sent to it; {again}"
        ),
        Error::Other(cause) => format!("cannot be logged in to: {cause}"),
    };
    Stop::fault(format!("the rescue system has booted, but {socket} {fact}"))
}
