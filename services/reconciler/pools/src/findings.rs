//! What a pass learns from the pool's provider, for the pool's status.

use ferrule_api::{
    ipam::IPPool,
    names::{condition_type::READY, reason},
};
use ferrule_common::{ConditionValue, ServiceError, condition};

/// What a pass has learned that the IPAddress objects do not show.
#[derive(Default)]
pub struct Findings {
    pub clashes: Vec<String>,
    /// The provider has offered an address with no prefix length.
    pub lacks_prefix: bool,
    /// Why a switch of provider is blocking new allocations.
    pub hold: Option<Hold>,
    /// Why an address without a claim could not be released.
    pub unreleased: Option<String>,
}

impl Findings {
    /// Whether a provider switch has begun that the status does not show yet. The passes of a
    /// switch follow each other without a gap, so a delayed status write would come too late.
    pub fn is_urgent(&self, pool: &IPPool) -> bool {
        let ready = pool.status.as_ref().and_then(|it| condition::find(&it.conditions, READY));
        matches!(self.hold, Some(Hold::Switching(_)))
            && ready.is_none_or(|ready| ready.status == "True")
    }
}

/// Why a pool gives out no new address.
pub enum Hold {
    /// The switch of provider is under way, or is waiting for what the message says.
    Switching(Option<String>),
    Refused(String),
    Unavailable(ServiceError),
}

impl Hold {
    pub fn condition(&self, provider: &str) -> ConditionValue {
        let task = format!("registering its addresses with the provider {provider}");
        match self {
            Self::Switching(None) => ConditionValue::no(reason::SWITCHING_PROVIDER, task),
            Self::Switching(Some(wait)) => {
                ConditionValue::no(reason::SWITCHING_PROVIDER, format!("{task}: {wait}"))
            }
            Self::Refused(what) => ConditionValue::no(
                reason::REGISTRATION_REFUSED,
                format!("the provider {provider} does not accept {what}"),
            ),
            Self::Unavailable(error) => ConditionValue::no(reason::SERVICE_UNAVAILABLE, error),
        }
    }
}
