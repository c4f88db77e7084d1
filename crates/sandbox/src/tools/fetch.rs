//! Downloads a conda package once, and keeps the programs that are wanted from it.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, BufReader, IsTerminal, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rattler_package_streaming::{read, seek};
use sha2::{Digest, Sha256};

use crate::Error;

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Copy)]
pub struct Package<'a> {
    pub file: &'static str,
    pub sha256: &'a str,
    /// Files in its `bin` folder.
    pub programs: &'static [&'static str],
}

impl Package<'_> {
    /// The folder under `cache` that holds the programs, fetched from under the URL `base` if need be.
    ///
    /// The folder appears by one rename, so it is whole or absent. Concurrent callers take turns.
    pub async fn ensure(self, base: &str, cache: &Path) -> Result<PathBuf, Error> {
        let name = self.file.trim_end_matches(".conda").trim_end_matches(".tar.bz2");
        let done = cache.join(name);
        let is_done = || self.programs.iter().all(|program| done.join(program).is_file());
        if is_done() {
            return Ok(done);
        }
        fs::create_dir_all(cache).map_err(Error::file("create the folder", cache))?;
        let _lock = lock(&cache.join(format!("{name}.lock"))).await?;
        if is_done() {
            return Ok(done);
        }

        let draft = cache.join(format!("{name}.partial"));
        for leftover in [&draft, &done].into_iter().filter(|path| path.exists()) {
            fs::remove_dir_all(leftover).map_err(Error::file("remove", leftover))?;
        }
        fs::create_dir(&draft).map_err(Error::file("create the folder", &draft))?;
        let archive = draft.join(self.file);
        eprintln!("Fetching {name}, once, into {}", cache.display());
        self.download(&format!("{base}{}", self.file), &archive).await?;

        eprintln!("  unpacking");
        let (programs, into) = (self.programs, draft.clone());
        let unpacked = tokio::task::spawn_blocking(move || unpack(&archive, programs, &into)).await;
        unpacked
            .map_err(Cause::from)
            .flatten()
            .map_err(|source| Error::Unpack { package: name.into(), source })?;
        fs::rename(&draft, &done).map_err(Error::file("create the folder", &done))?;
        Ok(done)
    }

    async fn download(self, url: &str, path: &Path) -> Result<(), Error> {
        let failed = |error: reqwest::Error| Error::Download {
            url: url.into(),
            source: error.without_url().into(),
        };
        ferrule_service::install_crypto();
        let client = reqwest::Client::builder()
            .user_agent(concat!("ferrule/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(20))
            .read_timeout(Duration::from_mins(1));
        let response = client.build().map_err(failed)?.get(url).send().await.map_err(failed)?;
        let mut response = response.error_for_status().map_err(failed)?;

        let mut file = File::create(path).map_err(Error::file("create", path))?;
        let mut digest = Sha256::new();
        let mut progress = Progress { total: response.content_length(), done: 0 };
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            file.write_all(&chunk).map_err(Error::file("write", path))?;
            digest.update(&chunk);
            progress.advance(chunk.len() as u64);
        }
        let found = hex(&digest.finalize());
        if found == self.sha256 {
            Ok(())
        } else {
            Err(Error::Checksum { url: url.into(), expected: self.sha256.into(), found })
        }
    }
}

/// The system drops the lock when its holder dies, so an interrupted download blocks nobody.
async fn lock(path: &Path) -> Result<File, Error> {
    let file = File::create(path).map_err(Error::file("create", path))?;
    let mut told = false;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(fs::TryLockError::Error(error)) => return Err(Error::file("lock", path)(error)),
            Err(fs::TryLockError::WouldBlock) if told => {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            Err(fs::TryLockError::WouldBlock) => {
                eprintln!("Waiting for another sandbox's download ({})", path.display());
                told = true;
            }
        }
    }
}

/// Writes `programs` into the folder `into`, and removes the archive.
fn unpack(archive: &Path, programs: &[&str], into: &Path) -> Result<(), Cause> {
    fn copy(mut tar: tar::Archive<impl Read>, programs: &[&str], into: &Path) -> Result<(), Cause> {
        let mut missing = programs.to_vec();
        for entry in tar.entries()? {
            let mut entry = entry?;
            let path = entry.path()?.into_owned();
            if let Some(found) =
                missing.iter().position(|program| path == Path::new("bin").join(program))
            {
                let target = into.join(missing.swap_remove(found));
                let mut file =
                    File::options().write(true).create_new(true).mode(0o755).open(target)?;
                io::copy(&mut entry, &mut file)?;
                file.sync_all()?;
            }
            if missing.is_empty() {
                return Ok(());
            }
        }
        Err(format!("it lacks {}", missing.join(" and ")).into())
    }

    let file = BufReader::new(File::open(archive)?);
    if archive.extension().is_some_and(|extension| extension == "conda") {
        copy(seek::stream_conda_content(file)?, programs, into)?;
    } else {
        copy(read::stream_tar_bz2(file), programs, into)?;
    }
    Ok(fs::remove_file(archive)?)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

/// One line that counts up on a terminal; a line every ten megabytes in a log.
struct Progress {
    total: Option<u64>,
    done: u64,
}

impl Progress {
    fn advance(&mut self, bytes: u64) {
        const MB: u64 = 1_000_000;
        let (step, end) = if io::stderr().is_terminal() { (MB, '\r') } else { (10 * MB, '\n') };
        let before = self.done;
        self.done += bytes;
        let finished = Some(self.done) == self.total;
        if finished || before / step != self.done / step {
            let total = self.total.map(|total| format!(" of {}", total / MB)).unwrap_or_default();
            eprint!("  {}{total} MB{}", self.done / MB, if finished { '\n' } else { end });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use rattler_conda_types::compression_level::CompressionLevel;
    use rattler_package_streaming::write::write_tar_bz2_package;

    use super::*;

    /// A package with one program, and its checksum.
    fn archive() -> (Vec<u8>, String) {
        let dir = tempfile::tempdir().unwrap();
        let program = dir.path().join("bin/tool");
        fs::create_dir(dir.path().join("bin")).unwrap();
        fs::write(&program, "the program").unwrap();
        let mut bytes = Vec::new();
        write_tar_bz2_package(
            &mut bytes,
            dir.path(),
            &[program],
            CompressionLevel::Lowest,
            None,
            None,
        )
        .unwrap();
        let checksum = hex(&Sha256::digest(&bytes));
        (bytes, checksum)
    }

    fn package(sha256: &str) -> Package<'_> {
        Package { file: "tool-1-0.tar.bz2", sha256, programs: &["tool"] }
    }

    /// Answers one request, promising `length` bytes, and then refuses connections.
    fn serve_once(body: &[u8], length: usize) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base = format!("http://{}/", listener.local_addr().unwrap());
        let reply =
            [format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n").as_bytes(), body]
                .concat();
        std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
            stream.write_all(&reply).unwrap();
        });
        base
    }

    #[tokio::test]
    async fn concurrent_starts_share_one_download() {
        let ((bytes, checksum), cache) = (archive(), tempfile::tempdir().unwrap());
        let base = serve_once(&bytes, bytes.len());
        let start = || package(&checksum).ensure(&base, cache.path());
        let (first, second) = tokio::try_join!(start(), start()).unwrap();
        assert_eq!(first, second);
        assert_eq!(fs::read_to_string(first.join("tool")).unwrap(), "the program");
    }

    #[tokio::test]
    async fn an_interrupted_download_is_explained_and_starts_afresh() {
        let ((bytes, checksum), cache) = (archive(), tempfile::tempdir().unwrap());
        let error = package(&checksum)
            .ensure(&serve_once(&bytes[..20], bytes.len()), cache.path())
            .await
            .unwrap_err();
        assert!(error.to_string().contains("KUBEBUILDER_ASSETS"), "{error}");
        let folder = package(&checksum)
            .ensure(&serve_once(&bytes, bytes.len()), cache.path())
            .await
            .unwrap();
        assert_eq!(fs::read_to_string(folder.join("tool")).unwrap(), "the program");
    }

    #[tokio::test]
    async fn a_package_with_another_checksum_is_not_unpacked() {
        let ((bytes, _), cache) = (archive(), tempfile::tempdir().unwrap());
        let error =
            package("00").ensure(&serve_once(&bytes, bytes.len()), cache.path()).await.unwrap_err();
        assert!(matches!(error, Error::Checksum { .. }), "{error}");
        assert!(
            !cache.path().join("tool-1-0").exists()
                && !cache.path().join("tool-1-0.partial/tool").exists()
        );
    }
}
