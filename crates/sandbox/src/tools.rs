//! Where etcd and the Kubernetes servers come from: `KUBEBUILDER_ASSETS`, the user's cache, or conda-forge.

mod fetch;

use std::{env, path::PathBuf};

use fetch::Package;
use rattler_conda_types::{Channel, ChannelConfig, Subdir};

use crate::{
    Error,
    programs::{API_SERVER, CONTROLLER_MANAGER, ETCD},
};

/// The pinned packages. Their programs are linked statically, so they need none of their dependencies.
const PACKAGES: &[(Subdir, Package)] = &[
    (
        Subdir::Linux64,
        Package {
            file: "etcd-3.4.16-ha8f183a_0.tar.bz2",
            sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
            programs: &[ETCD],
        },
    ),
    (
        Subdir::Linux64,
        Package {
            file: "kubernetes-server-1.34.3-h6950dcc_0.conda",
            sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
            programs: &[API_SERVER, CONTROLLER_MANAGER],
        },
    ),
    (
        Subdir::Linux64,
        Package {
            file: "kubernetes-client-1.34.3-h6950dcc_0.conda",
            sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
            programs: &[KUBECTL],
        },
    ),
];

const KUBECTL: &str = "kubectl";

/// A kubectl that matches the API server, found like the other tools. A sandbox itself needs none.
pub async fn kubectl() -> Result<PathBuf, Error> {
    find(KUBECTL).await
}

pub struct Tools {
    pub etcd: PathBuf,
    pub api_server: PathBuf,
    pub controller_manager: PathBuf,
}

impl Tools {
    pub async fn find() -> Result<Self, Error> {
        Ok(Self {
            etcd: find(ETCD).await?,
            api_server: find(API_SERVER).await?,
            controller_manager: find(CONTROLLER_MANAGER).await?,
        })
    }
}

async fn find(tool: &'static str) -> Result<PathBuf, Error> {
    // Each is looked for by itself: the folder that envtest sets up has no controller manager.
    if let Some(path) =
        folder("KUBEBUILDER_ASSETS").map(|assets| assets.join(tool)).filter(|path| path.is_file())
    {
        return Ok(path);
    }
    let (platform, package) = package(tool, Subdir::current())?;
    let cache = folder("XDG_CACHE_HOME")
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .ok_or(Error::NoCache)?;
    let cache = cache.join("ferrule").join(platform.as_str());
    let channel =
        Channel::from_name("conda-forge", &ChannelConfig::default_with_root_dir(cache.clone()));
    Ok(package.ensure(channel.platform_url(platform).as_str(), &cache).await?.join(tool))
}

fn package(
    tool: &'static str,
    platform: Option<Subdir>,
) -> Result<(Subdir, Package<'static>), Error> {
    let pinned = PACKAGES
        .iter()
        .find(|(built, package)| Some(*built) == platform && package.programs.contains(&tool));
    let platform = platform.map_or("this platform", Subdir::as_str);
    pinned.copied().ok_or_else(|| Error::UnsupportedPlatform { tool, platform: platform.into() })
}

fn folder(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn says_what_to_do_on_a_platform_without_a_download() {
        let error = package(ETCD, Some(Subdir::OsxArm64)).err().unwrap().to_string();
        assert!(
            error.contains("etcd is known for osx-arm64") && error.contains("KUBEBUILDER_ASSETS"),
            "{error}"
        );
    }
}
