//! Selectors: from the user's text to a test on a host.

mod hardware;
mod labels;
mod quantity;

use ferrule_proto::selector::v1::{self as proto, Host, InvalidSelector, RejectionReason};

pub use self::{hardware::architecture, labels::is_label_key};
use crate::fleet::{Fleet, HostId};

/// Requirements that must all hold. Equal selectors share the work of matching.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector<'a> {
    /// Sorted, without repeats. Empty for any.
    names: Vec<&'a str>,
    labels: Vec<labels::Requirement<'a>>,
    hardware: Vec<hardware::Requirement<'a>>,
}

/// The requirement that a host fails, by its position among those of its sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unmet {
    Name,
    Label(usize),
    Hardware(usize),
    /// The host might meet this hardware requirement, but lacks the facts to tell.
    Unknown(usize),
}

impl<'a> Selector<'a> {
    pub fn parse(selector: Option<&'a proto::Selector>) -> Result<Self, InvalidSelector> {
        let Some(selector) = selector else { return Ok(Self::default()) };
        let mut names: Vec<_> = selector.names.iter().map(String::as_str).collect();
        names.sort_unstable();
        names.dedup();
        let labels = labels::parse(selector)?;
        let hardware = selector.hardware.as_ref().map_or(Ok(Vec::new()), hardware::parse)?;
        Ok(Self { names, labels, hardware })
    }

    /// The only hosts that can match, where that is known without a look at each.
    pub fn shortlist(&self, fleet: &Fleet<'_>) -> Option<Vec<HostId>> {
        if !self.names.is_empty() {
            return Some(self.named(fleet));
        }
        let lists = self.labels.iter().filter_map(|it| it.look_up(fleet.labels()));
        Some(lists.min_by_key(|it| it.iter().map(|hosts| hosts.len()).sum::<usize>())?.concat())
    }

    /// Likewise, the hosts that meet the first requirement, and how all the others fail.
    pub fn past_the_first(&self, fleet: &Fleet<'_>) -> Option<(Vec<HostId>, Unmet)> {
        if !self.names.is_empty() {
            return Some((self.named(fleet), Unmet::Name));
        }
        Some((self.labels.first()?.look_up(fleet.labels())?.concat(), Unmet::Label(0)))
    }

    fn named(&self, fleet: &Fleet<'_>) -> Vec<HostId> {
        self.names.iter().filter_map(|name| fleet.find(name)).collect()
    }

    /// What may have been meant by a requirement that no host meets.
    pub fn nearest(&self, unmet: Unmet, fleet: &Fleet<'_>) -> Option<String> {
        match unmet {
            Unmet::Name if self.named(fleet).is_empty() => {
                let names = fleet.iter().map(|(_, host)| host.name.as_str());
                nearest(self.names.first()?, names).map(str::to_owned)
            }
            Unmet::Label(position) => self.labels[position].nearest(fleet.labels()),
            _ => None,
        }
    }

    pub fn matches(&self, host: &Host) -> bool {
        self.first_unmet(host).is_none()
    }

    pub fn first_unmet(&self, host: &Host) -> Option<Unmet> {
        if !self.names.is_empty() && self.names.binary_search(&host.name.as_str()).is_err() {
            return Some(Unmet::Name);
        }
        if let Some(position) = self.labels.iter().position(|it| !it.holds(&host.labels)) {
            return Some(Unmet::Label(position));
        }
        self.hardware.iter().enumerate().find_map(|(position, requirement)| {
            match host.hardware.as_ref().and_then(|hardware| requirement.holds(hardware)) {
                Some(true) => None,
                Some(false) => Some(Unmet::Hardware(position)),
                None => Some(Unmet::Unknown(position)),
            }
        })
    }

    /// The requirement in words.
    pub fn describe(&self, unmet: Unmet) -> String {
        match unmet {
            Unmet::Name => String::new(),
            Unmet::Label(position) => self.labels[position].to_string(),
            Unmet::Hardware(position) | Unmet::Unknown(position) => {
                self.hardware[position].to_string()
            }
        }
    }
}

/// The text that is fewest edits from `wanted`, whatever their case.
fn nearest<'t>(wanted: &str, texts: impl Iterator<Item = &'t str>) -> Option<&'t str> {
    let lower = wanted.to_lowercase();
    texts.min_by_key(|it| (*it != wanted, strsim::osa_distance(&lower, &it.to_lowercase()), *it))
}

impl Unmet {
    pub fn reason(self) -> RejectionReason {
        match self {
            Self::Name => RejectionReason::NotNamed,
            Self::Label(_) => RejectionReason::LabelMismatch,
            Self::Hardware(_) => RejectionReason::HardwareMismatch,
            Self::Unknown(_) => RejectionReason::HardwareUnknown,
        }
    }
}
