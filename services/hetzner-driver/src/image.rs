//! The tarball that a host is to get.

use ferrule_api::{bmo::BareMetalHostSpec, names::INSTALLIMAGE};
use serde::Serialize;
use url::Url;

const TARBALLS: [&str; 5] = [".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst"];

/// No message quotes a URL, as that may hold credentials.
#[derive(Debug, PartialEq, Serialize)]
pub struct Image {
    /// Where installimage finds it. Its name picks the distribution's steps.
    pub path: String,
    /// Where it is downloaded from first.
    pub url: Option<String>,
    /// Its hash, or the URL of a list of hashes.
    pub checksum: Option<String>,
}

impl Image {
    pub fn of(spec: &BareMetalHostSpec) -> Result<Self, String> {
        if spec.custom_deploy.as_ref().is_some_and(|it| it.method != INSTALLIMAGE) {
            return Err(format!("the only customDeploy.method is {INSTALLIMAGE}"));
        }
        let image = spec.image.as_ref().ok_or("image.url is required")?;
        let web = |text: &str| {
            Url::parse(text).ok().filter(|it| ["http", "https"].contains(&it.scheme()))
        };
        let url = web(image.url.trim());
        let path = match &url {
            Some(url) => url.path().rsplit('/').next().unwrap_or_default(),
            None => Some(image.url.trim().trim_start_matches("file://"))
                .filter(|it| it.starts_with('/'))
                .ok_or("image.url must be an http or https URL, or a path in the rescue system")?,
        };
        if !TARBALLS.iter().any(|it| path.ends_with(it)) {
            return Err(format!(
                "image.url must end in one of {}: installimage writes no disk image",
                TARBALLS.join(", ")
            ));
        }
        if path.starts_with(['-', '.'])
            || !path.bytes().all(|it| it.is_ascii_alphanumeric() || b"/._-+".contains(&it))
        {
            return Err(
                "the file in image.url may have only letters, digits and . _ - + in its name"
                    .into(),
            );
        }
        let checksum = match image.checksum.as_deref().map(str::trim) {
            None if url.is_some() => return Err("image.checksum is required for a download".into()),
            None => None,
            Some(hash) if [32, 64, 128].contains(&hash.len()) && hash.bytes().all(|it| it.is_ascii_hexdigit()) => {
                Some(hash.to_owned())
            }
            Some(text) => Some(web(text).ok_or("image.checksum must be an MD5, SHA-256 or SHA-512 hash, or an http or https URL")?.into()),
        };
        Ok(Self { path: path.into(), url: url.map(Into::into), checksum })
    }
}

#[test]
fn only_a_tarball_that_is_local_or_can_be_verified_is_taken() {
    let hash = "A".repeat(64);
    for (url, checksum, expected) in [
        ("/images/Ubuntu-2404.tar.gz", "", Ok("/images/Ubuntu-2404.tar.gz")),
        ("file:///images/a.tar", "", Ok("/images/a.tar")),
        ("https://u:p@images.example/d/a.tar.zst?token=1", &*hash, Ok("a.tar.zst")),
        ("https://images.example/a.tar.xz", "https://images.example/SUMS", Ok("a.tar.xz")),
        ("https://images.example/a.tar.xz", "", Err("checksum is required")),
        ("https://images.example/a.tar.xz", "abc", Err("checksum must be")),
        ("https://images.example/a.qcow2", &*hash, Err("no disk image")),
        ("/a\nDRIVE2 /dev/sdb\n#.tar", "", Err("only letters")),
        ("https://images.example/$(reboot).tar", &*hash, Err("only letters")),
        ("a.tar", "", Err("must be an http")),
    ] {
        let spec = serde_json::json!({"image": {"url": url, "checksum": checksum}});
        match (Image::of(&serde_json::from_value(spec).unwrap()), expected) {
            (Ok(image), Ok(path)) => assert_eq!(image.path, path),
            (Err(fault), Err(words)) => assert!(fault.contains(words), "{fault}"),
            (found, _) => panic!("{url}: {found:?}"),
        }
    }
}
