//! Provisioning: runs installimage detached, follows it, and reboots into the new system.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::json;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::{
    context::{Stop, Work},
    rescue,
    secrets::{self, Access},
};
use crate::{
    boot::is_over,
    disks::{self, Target},
    hardware,
    image::Image,
    layout,
    record::{Install, Record, State},
    seed::Seed,
    ssh::Session,
};

const INSTALL: &str =
    concat!(include_str!("../scripts/find-disk.sh"), include_str!("../scripts/install.sh"));
const RECEIVE: &str = include_str!("../scripts/receive.sh");
const PROGRESS: &str = include_str!("../scripts/progress.sh");
const FIRMWARE: &str = "if [ -d /sys/firmware/efi ]; then echo uefi; fi";
/// Detached, so that the command ends before the connection does.
const REBOOT: &str = "setsid --fork sh -c 'sleep 1; reboot' </dev/null >/dev/null 2>&1";
const UNTOUCHED: &str = "No disk was touched.";
const INSTALLED: &str = "ferrule: installed";

/// What the host asks for.
struct Order {
    image: Image,
    target: Target,
    /// Its ConfigMap's name, and its text.
    layout: Option<(String, String)>,
    seed: Seed,
}

pub async fn run(work: &mut Work<'_>, access: &Access) -> Result<(), Stop> {
    match work.record.install.clone() {
        Some(install @ Install { end: None, .. }) => follow(work, access, install).await,
        Some(Install { end: Some((at, Ok(()))), hostname, .. }) => {
            start_the_system(work, access, at, &hostname).await
        }
        last => {
            let order = Order::read(work).await?;
            // A correction is tried at once, and anything else after a pause that doubles.
            if let Some(Install { end: Some((at, Err(cause))), digest, .. }) = last
                && digest == order.digest()
                && !is_over(
                    at,
                    work.settings.poll_interval * (2 << work.record.failures.min(8)),
                    Timestamp::now(),
                )
            {
                return Err(Stop::provisioning(cause));
            }
            let session = rescue::enter(work, access).await?;
            order.settings(work, &session).await?;
            let (id, hostname) = (Uuid::new_v4().to_string(), order.seed.hostname.clone());
            let install = Install {
                id,
                digest: order.digest(),
                hostname,
                used_before: work.record.used.clone(),
                end: None,
            };
            work.store(Record {
                install: Some(install),
                used: work.record.used.and(&order.target.wwns),
                ..work.record.clone()
            })
            .await
        }
    }
}

async fn follow(work: &mut Work<'_>, access: &Access, install: Install) -> Result<(), Stop> {
    let session = rescue::enter(work, access).await?;
    let said =
        work.ssh(&session, "follow the install", PROGRESS, &format!("{}\n", install.id)).await?;
    let outcome = match said.trim() {
        "running" => return Err(Stop::Wait),
        "absent" => {
            let order = Order::read(work).await?;
            if order.digest() != install.digest {
                let record =
                    Record { install: None, used: install.used_before, ..work.record.clone() };
                return work.store(record).await;
            }
            let input = format!("{}\n{}", install.id, order.files(work, &session).await?);
            work.confirm().await?;
            work.ssh(&session, "start the install", RECEIVE, &input).await?;
            return Err(Stop::Wait);
        }
        log if log.lines().next_back() == Some(INSTALLED) => Ok(()),
        log => Err(summary(log)),
    };
    let mut record = work.record.after_install(outcome, Timestamp::now());
    // A machine that gives up after a bad download must not cost the server its old data.
    if said.trim_end().ends_with(UNTOUCHED) {
        record.used = install.used_before;
    }
    work.store(record).await
}

/// The script's own last line, and then what led to it.
fn summary(log: &str) -> String {
    let (before, last) = log.rsplit_once('\n').unwrap_or(("", log));
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(600))..];
    let last = &last[..last.floor_char_boundary(300)];
    if before.is_empty() {
        format!("the install has failed: {last}")
    } else {
        format!("the install has failed: {last} ({before})")
    }
}

/// `at` is when the install ended, or later when the reboot was about to be asked for.
async fn start_the_system(
    work: &mut Work<'_>,
    access: &Access,
    at: Timestamp,
    hostname: &str,
) -> Result<(), Stop> {
    if !work.record.is_rebooting {
        rescue::enter(work, access).await?;
        let robot = work.robot.account(&access.login);
        // Hetzner's cloud controller takes a Node for gone if its server has another name.
        robot.rename(work.record.server, hostname).await?;
        robot.disarm(work.record.server).await?;
        let record = work.record.after_install(Ok(()), Timestamp::now());
        return work.store(Record { is_rebooting: true, ..record }).await;
    }
    // After a crash the new system may run already, so nothing here leads to a reset.
    match rescue::pinned(work, access).await? {
        Ok(session) => {
            work.confirm().await?;
            work.ssh(&session, "reboot", REBOOT, "").await?;
        }
        Err(error)
            if rescue::has_left(&error)
                || is_over(at, work.settings.boot_timeout, Timestamp::now()) => {}
        Err(_) => return Err(Stop::Wait),
    }
    work.enter(State::Provisioned).await
}

/// As a config file, since a URL may hold credentials, which a command line would show.
fn for_curl(url: &str) -> String {
    format!("url = {}\n", json!(url))
}

impl Order {
    async fn read(work: &Work<'_>) -> Result<Self, Stop> {
        let inspected = work.record.hardware.as_ref().map_or(&[][..], |it| &it.storage);
        Ok(Self {
            image: Image::of(&work.host.spec).map_err(Stop::provisioning)?,
            target: disks::choose(&work.host.spec, inspected).map_err(Stop::provisioning)?,
            layout: secrets::layout(work).await?,
            seed: secrets::seed(work).await?,
        })
    }

    /// It is stored on the host, so no Secret goes into it.
    fn digest(&self) -> String {
        let order = json!([self.image, self.target, self.layout, self.seed.hostname]);
        BASE64_STANDARD.encode(Sha256::digest(order.to_string()))
    }

    /// installimage's config but for the drives and the image, if the server is fit for it.
    async fn settings(&self, work: &Work<'_>, session: &Session) -> Result<String, Stop> {
        let disks = work.ssh(session, "list the disks", hardware::DISKS, "").await?;
        disks::confirm(&self.target, &hardware::devices(&disks).map_err(Stop::fault)?)
            .map_err(Stop::provisioning)?;
        let is_uefi = !work.ssh(session, "look at the firmware", FIRMWARE, "").await?.is_empty();
        let (name, text) = self.layout.as_ref().map(|(name, text)| (&**name, &**text)).unzip();
        let layout = layout::lines(text, is_uefi).map_err(|fault| {
            Stop::provisioning(format!(
                "the layout in ConfigMap {}: {fault}",
                name.unwrap_or_default()
            ))
        })?;
        let raid = self
            .target
            .raid_level
            .map_or("SWRAID 0".into(), |it| format!("SWRAID 1\nSWRAIDLEVEL {it}"));
        // Otherwise the driver's key would be root's on every Node.
        let keys = "TAKE_OVER_RESCUE_SYSTEM_SSH_PUBLIC_KEYS no";
        Ok(format!("{raid}\nHOSTNAME {}\n{keys}\n{}\n", self.seed.hostname, layout.join("\n")))
    }

    /// As `receive.sh` reads them.
    async fn files(&self, work: &Work<'_>, session: &Session) -> Result<String, Stop> {
        let Image { path, url, checksum } = &self.image;
        let files = [
            ("install", INSTALL.to_owned()),
            ("post-install", self.seed.script()),
            ("settings", self.settings(work, session).await?),
            ("wwns", self.target.wwns.join("\n") + "\n"),
            ("path", path.clone()),
            ("url", url.as_deref().map(for_curl).unwrap_or_default()),
            (
                "checksum",
                checksum
                    .as_deref()
                    .map(|it| if it.contains(':') { for_curl(it) } else { it.into() })
                    .unwrap_or_default(),
            ),
            ("seconds", work.settings.install_timeout.as_secs().max(1).to_string()),
            ("whole", "yes".into()),
        ];
        Ok(files
            .map(|(name, content)| format!("{name} {}\n", BASE64_STANDARD.encode(content)))
            .concat())
    }
}
