//! Robot's limits: so many requests an hour for each account and endpoint, and three failed logins for
//! the caller's address.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use serde_json::Value;
use tokio::time::Instant;

use super::{Error, Login};

const HOUR: Duration = Duration::from_hours(1);
/// For how long Robot holds a failed login against an address.
const LOCK_OUT: Duration = Duration::from_mins(10);
/// The next would block every account.
const MAX_FAILED_LOGINS: usize = 2;

#[derive(Clone, Copy)]
pub struct Endpoint {
    /// Its method and path.
    pub name: &'static str,
    per_hour: usize,
}

const fn endpoint(name: &'static str, per_hour: usize) -> Endpoint {
    Endpoint { name, per_hour }
}

pub const SERVERS: Endpoint = endpoint("GET /server", 200);
pub const SERVER: Endpoint = endpoint("GET /server/{}", 200);
pub const RENAME: Endpoint = endpoint("POST /server/{}", 200);
pub const RESETS: Endpoint = endpoint("GET /reset/{}", 500);
pub const RESET: Endpoint = endpoint("POST /reset/{}", 50);
pub const RESCUE: Endpoint = endpoint("GET /boot/{}/rescue", 500);
pub const LAST_RESCUE: Endpoint = endpoint("GET /boot/{}/rescue/last", 500);
pub const ARM: Endpoint = endpoint("POST /boot/{}/rescue", 500);
pub const DISARM: Endpoint = endpoint("DELETE /boot/{}/rescue", 500);
pub const KEY: Endpoint = endpoint("GET /key/{}", 500);
pub const ADD_KEY: Endpoint = endpoint("POST /key", 200);

#[derive(Default)]
pub struct Budgets {
    /// By user name and endpoint.
    all: HashMap<(String, &'static str), Budget>,
    /// Whether Robot has accepted a login.
    logins: HashMap<Login, bool>,
    failed_logins: Vec<Instant>,
}

#[derive(Default)]
struct Budget {
    sent: VecDeque<Instant>,
    /// Others use the account too, so Robot may refuse sooner.
    refused_until: Option<Instant>,
}

impl Budgets {
    /// Fails if a request must not be sent now.
    pub fn check(&mut self, login: &Login, endpoint: Endpoint, now: Instant) -> Result<(), Error> {
        self.failed_logins.retain(|at| now < *at + LOCK_OUT);
        match self.logins.get(login) {
            Some(false) => return Err(Error::Unauthorized),
            None if self.failed_logins.len() >= MAX_FAILED_LOGINS => {
                return Err(Error::NearLockOut);
            }
            _ => {}
        }
        let budget = self.of(login, endpoint);
        budget.sent.retain(|at| now < *at + HOUR);
        if budget.sent.len() >= endpoint.per_hour || budget.refused_until > Some(now) {
            return Err(Error::RateLimited(endpoint.name));
        }
        Ok(())
    }

    pub fn spend(&mut self, login: &Login, endpoint: Endpoint, now: Instant) {
        self.of(login, endpoint).sent.push_back(now);
    }

    /// Takes note of a reply's status and `error`, and fails unless it is a success.
    pub fn learn(
        &mut self,
        login: &Login,
        endpoint: Endpoint,
        status: u16,
        error: &Value,
        now: Instant,
    ) -> Result<(), Error> {
        let is_code = |it: &&str| {
            it.len() <= 64 && it.bytes().all(|it| it.is_ascii_uppercase() || it == b'_')
        };
        let code = error["code"].as_str().filter(is_code).unwrap_or_default();
        match (status, code) {
            (200..300, _) => {
                self.logins.insert(login.clone(), true);
                Ok(())
            }
            (401, _) => {
                self.logins.insert(login.clone(), false);
                self.failed_logins.push(now);
                // Or a wrong password could use up the budget of someone else's account.
                self.of(login, endpoint).sent.pop_back();
                Err(Error::Unauthorized)
            }
            (403, "RATE_LIMIT_EXCEEDED") => {
                let interval = error["interval"].as_u64().map_or(HOUR, Duration::from_secs);
                self.of(login, endpoint).refused_until = Some(now + interval.min(HOUR));
                Err(Error::RateLimited(endpoint.name))
            }
            _ => Err(Error::Refused { endpoint: endpoint.name, status, code: code.into() }),
        }
    }

    fn of(&mut self, login: &Login, endpoint: Endpoint) -> &mut Budget {
        self.all.entry((login.username.clone(), endpoint.name)).or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn login(username: &str, password: &str) -> Login {
        Login { username: username.into(), password: password.into() }
    }

    #[test]
    fn an_account_has_fifty_resets_in_any_hour() {
        let (mut budgets, start, own) = (Budgets::default(), Instant::now(), login("a", "x"));
        for minute in 0..50 {
            let now = start + Duration::from_mins(minute);
            assert_eq!(budgets.check(&own, RESET, now), Ok(()));
            budgets.spend(&own, RESET, now);
        }
        let (soon, refusal) =
            (start + Duration::from_mins(59), Err(Error::RateLimited(RESET.name)));
        assert_eq!(budgets.check(&own, RESET, soon), refusal);
        assert_eq!(budgets.check(&login("a", "rotated"), RESET, soon), refusal);
        assert_eq!(budgets.check(&own, RESCUE, soon), Ok(()));
        assert_eq!(budgets.check(&login("b", "x"), RESET, soon), Ok(()));
        assert_eq!(budgets.check(&own, RESET, start + HOUR), Ok(()));
    }

    #[test]
    fn a_third_login_cannot_fail_within_ten_minutes() {
        let (mut budgets, now) = (Budgets::default(), Instant::now());
        let [good, first, second, third] = ["good", "1", "2", "3"].map(|it| login("a", it));
        budgets.learn(&good, SERVER, 200, &Value::Null, now).unwrap();
        for wrong in [&first, &second] {
            assert_eq!(budgets.check(wrong, SERVER, now), Ok(()));
            budgets.learn(wrong, SERVER, 401, &Value::Null, now).unwrap_err();
        }
        assert_eq!(budgets.check(&third, SERVER, now), Err(Error::NearLockOut));
        assert_eq!(budgets.check(&good, SERVER, now), Ok(()));
        assert_eq!(budgets.check(&third, SERVER, now + LOCK_OUT), Ok(()));
        assert_eq!(budgets.check(&first, SERVER, now + HOUR), Err(Error::Unauthorized));
    }
}
