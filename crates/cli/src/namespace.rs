//! The `--namespace` flag. A list in a namespace that does not exist is merely empty.

use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, Client};

use crate::Failure;

pub fn parse(text: &str) -> Result<String, &'static str> {
    let is_name = text.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    if is_name && !text.is_empty() { Ok(text.into()) } else { Err("no namespace has such a name") }
}

/// For a namespace in which nothing was found: fails if it does not exist.
pub async fn confirm(client: &Client, name: Option<&str>) -> Result<(), Failure> {
    let Some(name) = name else { return Ok(()) };
    match Api::<Namespace>::all(client.clone()).get_metadata_opt(name).await {
        Ok(Some(_)) => Ok(()),
        Ok(None) => Err(format!("there is no namespace {name}").into()),
        Err(kube::Error::Api(status)) if status.code == 403 => {
            eprintln!(
                "warning: nothing was found in {name}, and you may not look whether that namespace exists"
            );
            Ok(())
        }
        Err(error) => Err(error.into()),
    }
}
