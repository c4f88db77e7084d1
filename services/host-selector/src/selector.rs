//! Selectors: from the user's text to a test on a host.

mod hardware;
mod labels;
mod quantity;

use ferrule_proto::selector::v1::{self as proto, Host, InvalidSelector, RejectionReason};

pub use self::{hardware::architecture, labels::is_label_key};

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

    /// The only hosts that can match, or none if any can.
    pub fn names(&self) -> &[&'a str] {
        &self.names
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
