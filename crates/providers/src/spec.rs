//! The value of `--ipam-provider`.

use std::{collections::HashSet, path::PathBuf, str::FromStr, time::Duration};

use ferrule_service::{DEADLINE, MAX_BATCH_ITEMS, TlsArgs};
use jiff::SignedDuration;

/// Few enough for a server that makes a remote write for each to answer in time.
const DEFAULT_BATCH: usize = 50;

/// How to reach one provider: `name=NAME,url=URL`, and further settings in the same form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    pub(crate) name: String,
    pub(crate) url: String,
    pub(crate) timeout: Duration,
    pub(crate) batch: usize,
    ca: Option<PathBuf>,
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
    plaintext: bool,
}

/// Why a [`Spec`] cannot be read.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum SpecError {
    #[error("{0:?} is not written as setting=value")]
    Form(String),
    #[error("{0:?} is not one of name, url, ca, cert, key, plaintext, timeout and batch")]
    Unknown(String),
    #[error("{0} is given twice")]
    Repeated(String),
    #[error("batch must be a number from 1 to {MAX_BATCH_ITEMS}")]
    Batch,
    #[error("{0}")]
    Invalid(&'static str),
}

impl Spec {
    pub(crate) fn new(name: &str, url: &str, batch: usize) -> Self {
        let (name, url, (ca, cert, key)) = (name.into(), url.into(), <_>::default());
        Self { name, url, timeout: DEADLINE, batch, ca, cert, key, plaintext: false }
    }

    /// Its own TLS settings, with the program's for those that it leaves out.
    pub(crate) fn tls(&self, program: &TlsArgs) -> TlsArgs {
        TlsArgs {
            tls_ca: self.ca.clone().or_else(|| program.tls_ca.clone()),
            tls_cert: self.cert.clone().or_else(|| program.tls_cert.clone()),
            tls_key: self.key.clone().or_else(|| program.tls_key.clone()),
            plaintext: self.plaintext || program.plaintext && !self.has_files(),
        }
    }

    fn has_files(&self) -> bool {
        self.ca.is_some() || self.cert.is_some() || self.key.is_some()
    }

    fn set(&mut self, setting: &str, value: &str) -> Result<(), SpecError> {
        use SpecError::Invalid;
        match setting {
            "name" => self.name = value.into(),
            "url" => self.url = value.into(),
            "ca" => self.ca = Some(value.into()),
            "cert" => self.cert = Some(value.into()),
            "key" => self.key = Some(value.into()),
            "plaintext" => {
                self.plaintext =
                    value.parse().or(Err(Invalid("plaintext must be true or false")))?;
            }
            "timeout" => {
                let sane = SignedDuration::from_millis(1)..=SignedDuration::from_mins(10);
                let timeout = value.parse().ok().filter(|timeout| sane.contains(timeout));
                self.timeout = timeout
                    .map(SignedDuration::unsigned_abs)
                    .ok_or(Invalid("timeout must be from 1ms to 10m, written like 15s"))?;
            }
            "batch" => {
                let batch = value.parse().ok().filter(|size| (1..=MAX_BATCH_ITEMS).contains(size));
                self.batch = batch.ok_or(SpecError::Batch)?;
            }
            other => return Err(SpecError::Unknown(other.into())),
        }
        Ok(())
    }
}

impl FromStr for Spec {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        let (mut spec, mut seen) = (Self::new("", "", DEFAULT_BATCH), HashSet::new());
        for part in text.split(',').map(str::trim) {
            let (setting, value) = (part.split_once('=').filter(|(_, value)| !value.is_empty()))
                .ok_or_else(|| SpecError::Form(part.into()))?;
            if !seen.insert(setting) {
                return Err(SpecError::Repeated(setting.into()));
            }
            spec.set(setting, value)?;
        }
        Err(SpecError::Invalid(if !is_label(&spec.name) {
            "name is required: up to 63 lower-case letters, digits and inner hyphens"
        } else if spec.url.is_empty() {
            "url is required"
        } else if spec.cert.is_some() != spec.key.is_some() {
            "cert and key go together"
        } else if spec.plaintext && spec.has_files() {
            "plaintext=true goes with none of ca, cert and key"
        } else if spec.plaintext && !spec.url.starts_with("http://") {
            "plaintext=true needs an http:// url"
        } else {
            return Ok(spec);
        }))
    }
}

/// Whether an IPPool's schema admits the name.
fn is_label(name: &str) -> bool {
    (1..=63).contains(&name.len())
        && name.trim_matches('-') == name
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mistake_is_named() {
        for (text, expected) in [
            ("https://a", "setting=value"),
            ("name=a,url=", "setting=value"),
            ("url=https://a", "name is required"),
            ("name=A,url=https://a", "name is required"),
            ("name=a", "url is required"),
            ("name=a,name=b", "name is given twice"),
            ("name=a,url=https://a,token=t", "\"token\" is not one of"),
            ("name=a,url=https://a,cert=c", "go together"),
            ("name=a,url=http://a,plaintext=true,ca=c", "none of"),
            ("name=a,url=https://a,plaintext=true", "needs an http://"),
            ("name=a,url=http://a,plaintext=yes", "true or false"),
            ("name=a,url=https://a,timeout=-1s", "timeout must"),
            ("name=a,url=https://a,batch=0", "batch must"),
            ("name=a,url=https://a,batch=50001", "batch must"),
        ] {
            let error = text.parse::<Spec>().unwrap_err().to_string();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }

    #[test]
    fn tls_is_the_providers_own_and_else_the_programs() {
        let file = |name: &str| Some(PathBuf::from(name));
        let secure = TlsArgs {
            tls_ca: file("A"),
            tls_cert: file("C"),
            tls_key: file("K"),
            plaintext: false,
        };
        let plain = TlsArgs { plaintext: true, ..TlsArgs::default() };
        for (settings, program, expected) in [
            ("url=https://a", &secure, Some([file("A"), file("C"), file("K")])),
            ("url=https://a, ca=a", &secure, Some([file("a"), file("C"), file("K")])),
            ("url=https://a,ca=a,cert=c,key=k", &plain, Some([file("a"), file("c"), file("k")])),
            ("url=http://a,plaintext=true", &secure, None),
            ("url=http://a", &plain, None),
        ] {
            let tls = format!("name=a,{settings}").parse::<Spec>().unwrap().tls(program);
            let files = (!tls.plaintext).then_some([tls.tls_ca, tls.tls_cert, tls.tls_key]);
            assert_eq!(files, expected, "{settings}");
        }
    }
}
