//! Where a host stands. It is one annotation, so that each step is stored whole, and so that it survives a
//! move or a restore. The status only repeats it.

use std::{collections::BTreeSet, net::Ipv4Addr};

use ferrule_api::{names::annotation, progress::TraceId};
use ferrule_controller::{Edit, Meta};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{boot::Boot, hardware::Hardware, host::Host};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Unmanaged,
    Registering,
    Inspecting,
    Available,
    Provisioning,
    Provisioned,
    #[serde(rename = "externally provisioned")]
    ExternallyProvisioned,
    Deprovisioning,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    /// The number of the server that all this is about.
    pub server: u32,
    pub state: State,
    /// When it entered that state.
    pub since: Timestamp,
    pub address: Option<Ipv4Addr>,
    pub hardware: Option<Hardware>,
    /// The boot into the rescue system that is under way.
    pub boot: Option<Boot>,
    /// The host key of the rescue system that it runs.
    pub host_key: Option<String>,
    pub install: Option<Install>,
    /// How many installs have failed since it was claimed.
    pub failures: u32,
    pub used: Used,
    /// The reboot into a new system, or the reset for the reboot annotation, may have been sent.
    pub is_rebooting: bool,
    /// Since when the pinned rescue system has not answered.
    pub silent_since: Option<Timestamp>,
    /// When Robot last declined to arm or to reset it, and why. Each try costs the whole account.
    pub declined: Option<(Timestamp, String)>,
    /// The version of the Secret whose password Robot has refused.
    pub refused: Option<String>,
}

/// The disks that a machine may have written since they were last wiped. Cleaning wipes no other.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Used {
    #[default]
    None,
    /// Those of installs, by WWN.
    Some(BTreeSet<String>),
    /// A system has run.
    All,
}

impl Used {
    pub fn and(&self, wwns: &[String]) -> Self {
        match self {
            Self::None => Self::Some(wwns.iter().cloned().collect()),
            Self::Some(earlier) => Self::Some(earlier.iter().chain(wwns).cloned().collect()),
            Self::All => Self::All,
        }
    }
}

/// One run of installimage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Install {
    /// Names its folder in the rescue system.
    pub id: String,
    /// A digest of the image, the disks and the layout.
    pub digest: String,
    pub hostname: String,
    /// What was used before it began.
    pub used_before: Used,
    pub end: Option<(Timestamp, Result<(), String>)>,
}

impl Record {
    /// The host's record. Without one, it is made from the status, or from the copy that a move leaves.
    pub fn of(host: &Host) -> Result<Self, String> {
        let server = host.server().ok_or_else(|| {
            format!("the annotation {} must be the server's number", annotation::HETZNER_SERVER)
        })?;
        let record = match host.annotation(annotation::HETZNER_STATE) {
            Some(text) => serde_json::from_str(text).map_err(|error| {
                format!("cannot read the annotation {}: {error}", annotation::HETZNER_STATE)
            })?,
            None => Self::from_status(host).unwrap_or(Self { server, ..Self::default() }),
        };
        match record.server {
            own if own == server => Ok(record),
            _ if matches!(record.state, State::Unmanaged | State::Registering) => {
                Ok(Self { server, ..Self::default() })
            }
            own => Err(format!(
                "it is enrolled as server {own}, not {server}; make another host for that"
            )),
        }
    }

    fn from_status(host: &Host) -> Option<Self> {
        let saved = || serde_json::from_str(host.annotation(annotation::HOST_STATUS)?).ok();
        let status: Value = Some(host.status.clone()).filter(Value::is_object).or_else(saved)?;
        let state = State::deserialize(&status["provisioning"]["state"]).ok()?;
        Some(Self {
            server: status["provisioning"]["ID"].as_str()?.parse().ok()?,
            state,
            hardware: Hardware::deserialize(&status["hardware"]).ok(),
            used: if matches!(state, State::Provisioned | State::Deprovisioning) {
                Used::All
            } else {
                Used::None
            },
            ..Self::default()
        })
    }

    pub fn store(&self, host: &mut Host) {
        host.metadata.set_annotation(annotation::HETZNER_STATE, &json!(self).to_string());
    }

    /// The same in another state. It forgets the rescue system if that has been left, or has Secrets.
    pub fn enter(&self, state: State, now: Timestamp) -> Self {
        let is_kept = self.install.is_none() && state != State::ExternallyProvisioned;
        Self {
            state,
            since: now,
            host_key: self.host_key.clone().filter(|_| is_kept),
            boot: self.boot.clone().filter(|_| state == State::Deprovisioning),
            install: None,
            failures: 0,
            // The new system may have started, whatever the state has said.
            used: if self.is_rebooting && self.state == State::Provisioning {
                Used::All
            } else {
                self.used.clone()
            },
            is_rebooting: false,
            silent_since: None,
            ..self.clone()
        }
    }

    /// The same once its install has ended so.
    pub fn after_install(&self, outcome: Result<(), String>, now: Timestamp) -> Self {
        let failures =
            self.failures.saturating_add((outcome.is_err() && self.install.is_some()).into());
        let install = self.install.clone().map(|it| Install { end: Some((now, outcome)), ..it });
        Self { install, failures, ..self.clone() }
    }

    /// The name and the id of the trace of its present work, if it has any.
    pub fn trace(&self) -> Option<(&'static str, TraceId)> {
        let name = match self.state {
            State::Inspecting => "inspect host",
            State::Provisioning => "provision host",
            State::Deprovisioning => "deprovision host",
            _ => return None,
        };
        Some((name, TraceId::of(&format!("{name}/{}/{}", self.server, self.since))))
    }
}
