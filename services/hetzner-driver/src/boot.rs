//! The steps of a boot into the rescue system. Robot disarms that when the server uses it, which tells a
//! server that has not booted from one that cannot be reached.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::args::Settings;

pub const MAX_RESETS: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Boot {
    pub armed_at: Timestamp,
    /// How many resets may have been sent.
    pub resets: u32,
    /// When the one for this arming was about to be.
    pub reset_at: Option<Timestamp>,
    /// When Robot was first seen to have served the rescue system. No reset follows that.
    pub booted_at: Option<Timestamp>,
    /// The host keys that Robot has published for it.
    pub host_keys: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Arm,
    Reset,
    /// Ask Robot whether it is still armed, and go on with [`Boot::after`].
    Ask,
    Wait,
    RecordBoot,
    LogIn,
    GiveUp,
}

/// Whether more than `span` has passed since `then`.
pub fn is_over(then: Timestamp, span: Duration, now: Timestamp) -> bool {
    Duration::try_from(now.duration_since(then)).is_ok_and(|passed| passed > span)
}

impl Boot {
    pub fn next(&self, settings: &Settings, now: Timestamp) -> Step {
        match (self.booted_at, self.reset_at) {
            (Some(_), _) => Step::LogIn,
            (None, Some(_)) if self.resets >= MAX_RESETS && self.has_expired(settings, now) => {
                Step::GiveUp
            }
            (None, Some(_)) => Step::Ask,
            // It must stay armed until the server has booted.
            (None, None) if is_over(self.armed_at, settings.rescue_validity / 2, now) => Step::Arm,
            (None, None) => Step::Reset,
        }
    }

    pub fn after(&self, is_armed: bool, settings: &Settings, now: Timestamp) -> Step {
        if !is_armed && !self.has_expired(settings, now) {
            Step::RecordBoot
        } else if !self.reset_at.is_some_and(|it| is_over(it, settings.boot_timeout, now)) {
            Step::Wait
        } else if self.resets < MAX_RESETS {
            Step::Arm
        } else {
            Step::GiveUp
        }
    }

    /// From then on, that it is disarmed says nothing. The margin is for clocks that differ.
    fn has_expired(&self, settings: &Settings, now: Timestamp) -> bool {
        is_over(self.armed_at, settings.rescue_validity.mul_f32(0.95), now)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::args::Args;

    #[test]
    fn a_server_is_reset_again_only_if_it_has_not_booted() {
        let settings = Args::parse_from([""]).settings;
        let at = |minute: i64| Timestamp::from_second(minute * 60).unwrap();
        let reset = |resets| Boot { resets, reset_at: Some(at(0)), ..Boot::default() };
        for (boot, minute, is_armed, expected) in [
            (Boot::default(), 1, true, Step::Reset),
            (Boot::default(), 31, true, Step::Arm),
            (reset(1), 9, true, Step::Wait),
            (reset(1), 11, true, Step::Arm),
            (reset(1), 11, false, Step::RecordBoot),
            (reset(1), 61, false, Step::Arm),
            (reset(3), 11, true, Step::GiveUp),
            (reset(3), 40, false, Step::RecordBoot),
            (reset(3), 61, false, Step::GiveUp),
            (Boot { booted_at: Some(at(2)), ..reset(1) }, 6000, false, Step::LogIn),
        ] {
            let step = match boot.next(&settings, at(minute)) {
                Step::Ask => boot.after(is_armed, &settings, at(minute)),
                step => step,
            };
            assert_eq!(step, expected, "{boot:?} at minute {minute}");
        }
    }
}
