//! A real Prometheus that scrapes a sandbox, and promtool to ask it with.

use std::{
    ffi::OsStr,
    fs::{self, File},
    net::TcpListener,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use ferrule_harness::*;

const SERVERS: [&str; 4] =
    ["ferrule-reconciler", "ferrule-host-selector", "ferrule-ipam", "ferrule-data-renderer"];

fn program(name: &str) -> PathBuf {
    let folder = std::env::var_os("FERRULE_PROMETHEUS");
    Path::new(&folder.expect("set FERRULE_PROMETHEUS: see .ci/prometheus")).join(name)
}

/// What promtool prints if it succeeds, or else all that it says.
pub async fn promtool(args: &[impl AsRef<OsStr>]) -> Result<String, String> {
    let output = Command::new(program("promtool")).args(args).output().await.unwrap();
    let [text, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    if output.status.success() { Ok(text) } else { Err(text + &errors) }
}

/// Dropping it stops it.
pub struct Prometheus {
    url: String,
    started: Timestamp,
    _process: Child,
    _data: TempDir,
}

impl Prometheus {
    /// Does not wait: Prometheus takes some five seconds to begin with its targets.
    pub fn start(sandbox: &Sandbox) -> Self {
        let jobs = SERVERS.map(|name| {
            let address = fs::read_to_string(sandbox.dir().join(format!("{name}.http"))).unwrap();
            json!({"job_name": name, "honor_labels": true, "static_configs": [{"targets": [address.trim()]}]})
        });
        let config = json!({"global": {"scrape_interval": "500ms"}, "scrape_configs": jobs});
        let data = tempfile::tempdir().unwrap();
        fs::write(data.path().join("prometheus.yml"), config.to_string()).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();

        let mut command = Command::new(&*FERRULE);
        command.args(["tether", &std::process::id().to_string(), "--"]).arg(program("prometheus"));
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        command.arg(format!("--web.listen-address={address}")).current_dir(data.path());
        command.stderr(File::create(sandbox.dir().join("prometheus.log")).unwrap());
        let process = command.kill_on_drop(true).spawn().unwrap();
        let url = format!("http://{address}");
        Self { url, started: Timestamp::now(), _process: process, _data: data }
    }

    async fn ask(&self, how: &[&str], query: &str) -> Result<Vec<Value>, String> {
        let args = [&["query", "-o", "json"], how, &[&self.url, query]].concat();
        Ok(serde_json::from_str(&promtool(&args).await?).unwrap())
    }

    /// Waits until the query gives just this value.
    pub async fn shows(&self, query: &str, value: &str) {
        eventually(&format!("{query} to be {value}"), async || {
            match &self.ask(&["instant"], query).await?[..] {
                [only] if only["value"][1] == value => Ok(()),
                other => Err(format!("{other:?}")),
            }
        })
        .await;
    }

    /// Waits until every server has been scraped again, and a query by whole seconds can see that.
    pub async fn scraped(&self) {
        let now = Timestamp::now().as_duration().as_secs_f64();
        self.shows(&format!("count(timestamp(up) > {now})"), "4").await;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }

    /// Whether the query has given a number at any time since the start.
    pub async fn had_data(&self, query: &str) -> bool {
        let start = format!("--start={}", self.started.as_second());
        let series = self.ask(&["range", &start, "--step=500ms"], query).await;
        let series = series.unwrap_or_else(|error| panic!("{query}: {error}"));
        let mut samples = series.iter().flat_map(|it| it.items("/values"));
        samples.any(|sample| sample.text("/1").parse().is_ok_and(f64::is_finite))
    }
}
