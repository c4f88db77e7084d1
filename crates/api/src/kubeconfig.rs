//! How to reach an API server.

use std::{env, net::IpAddr, path::Path};

use kube::{
    Config,
    config::{InferConfigError, KubeConfigOptions, Kubeconfig, KubeconfigError},
};

/// Why there is no way to an API server.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The given file cannot be read or used.
    #[error(transparent)]
    File(#[from] KubeconfigError),
    /// No file was given, and none of the usual places has a way.
    #[error(transparent)]
    Infer(#[from] Box<InferConfigError>),
}

/// Without a file, it tries KUBECONFIG, ~/.kube/config and the pod's service account.
pub async fn find(path: Option<&Path>) -> Result<Config, Error> {
    Ok(match path {
        Some(path) => load(Kubeconfig::read_from(path)?).await?,
        None => spare_loopback(Config::infer().await.map_err(Box::new)?),
    })
}

/// Like [`find`], with a context other than the current one.
pub async fn find_context(path: Option<&Path>, context: &str) -> Result<Config, Error> {
    let file = path.map_or_else(Kubeconfig::read, Kubeconfig::read_from)?;
    let options = KubeConfigOptions { context: Some(context.to_owned()), ..Default::default() };
    Ok(spare_loopback(Config::from_custom_kubeconfig(file, &options).await?))
}

/// The file's current context.
pub async fn load(file: Kubeconfig) -> Result<Config, KubeconfigError> {
    Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.map(spare_loopback)
}

/// As with kubectl, the environment's proxy is not for a server on this machine.
fn spare_loopback(mut config: Config) -> Config {
    if config.cluster_url.host().is_some_and(is_loopback) {
        let ambient = ["HTTPS_PROXY", "https_proxy"].map(|name| env::var(name).ok()?.parse().ok());
        if ambient.contains(&config.proxy_url) {
            config.proxy_url = None;
        }
    }
    config
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|it| it.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_is_a_name_and_two_ranges() {
        assert!(["localhost", "127.0.0.1", "127.8.0.1", "[::1]"].into_iter().all(is_loopback));
        assert!(!["localhost.example", "192.0.2.1", "[2001:db8::1]"].into_iter().any(is_loopback));
    }
}
