//! Times `Select` through gRPC against the real server, and sets its choices beside a random pick.
//!
//! `cargo bench -p ferrule-host-selector --bench placement`, on Linux. Client and server share
//! one core.
#![allow(clippy::panic, clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

mod fleet;

use std::{
    collections::{HashMap, HashSet},
    env, fs,
    process::{self, ExitCode, Stdio},
    time::{Duration, Instant},
};

use clap::Parser;
use ferrule_host_selector::Args;
use ferrule_proto::selector::v1::{
    Host, SelectRequest, SelectResponse, host_selector_client::HostSelectorClient,
    select_result::Outcome,
};
use ferrule_service::{Channel, MAX_MESSAGE_BYTES, TlsArgs};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::fleet::{RACK, Random};

const ROUNDS: usize = 9;
const MAX_TIME: Duration = Duration::from_millis(200);
const MAX_GROWTH: f64 = 15.0;

/// Given the server's flags, this program is the server.
fn main() -> ExitCode {
    match Args::try_parse() {
        Ok(args) if args.server.tls.plaintext => {
            ferrule_service::main(args.log, ferrule_host_selector::run(args))
        }
        _ => bench(),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn bench() -> ExitCode {
    pin_to_one_core();
    let mut server = Server::start().await;
    println!("Median of {ROUNDS} calls. CPU time is the client's and the server's, on one core.\n");
    println!("machines   hosts claimed  CPU ms wall ms | placed shared | random: placed shared");
    let mut is_met = true;
    let mut verdicts = Vec::new();
    for claimed_percent in [50, 90] {
        let small = server.measure(1000, claimed_percent).await;
        let growth = server.measure(10_000, claimed_percent).await.div_duration_f64(small);
        is_met &= small <= MAX_TIME && growth <= MAX_GROWTH;
        verdicts.push(format!(
            "{claimed_percent}% claimed: {} ms (limit {}); ten times both takes {growth:.1} times \
             as long (limit {MAX_GROWTH})",
            small.as_millis(),
            MAX_TIME.as_millis(),
        ));
    }
    println!("\nshared: machines in a rack that another of their template has already.");
    println!("{}", verdicts.join("\n"));
    server.process.kill().await.unwrap();
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The server, and every later thread, inherits this.
fn pin_to_one_core() {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let core = allowed.trim().rsplit([',', '-']).next().unwrap();
    let mut taskset = process::Command::new("taskset");
    taskset.args(["--all-tasks", "--pid", "--cpu-list", core, &process::id().to_string()]);
    assert!(taskset.output().unwrap().status.success(), "taskset failed");
}

struct Server {
    process: Child,
    client: HostSelectorClient<Channel>,
}

impl Server {
    async fn start() -> Self {
        let mut process = Command::new(env::current_exe().unwrap())
            .args(["--plaintext", "--listen", "127.0.0.1:0"])
            .env("RUST_LOG", "info")
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut log = BufReader::new(process.stderr.as_mut().unwrap()).lines();
        let line = log.next_line().await.unwrap().unwrap();
        let address = line.split(' ').find_map(|word| word.strip_prefix("address=")).unwrap();
        let tls = TlsArgs { plaintext: true, ..TlsArgs::default() };
        let channel = Channel::new(&format!("http://{address}"), &tls).unwrap();
        let client = HostSelectorClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
        Self { process, client }
    }

    /// Prints a row, and gives its CPU time.
    async fn measure(&mut self, machines: usize, claimed_percent: usize) -> Duration {
        let request = fleet::request(machines, claimed_percent);
        let first = self.client.select(request.clone()).await.unwrap().into_inner();
        let (mut cpu, mut wall) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let request = request.clone();
            let (before, started) = (self.thread_times(), Instant::now());
            let response = self.client.select(request).await.unwrap().into_inner();
            wall.push(started.elapsed());
            let after = self.thread_times();
            let spent = after.iter().map(|(thread, time)| time - before.get(thread).unwrap_or(&0));
            cpu.push(Duration::from_nanos(spent.sum()));
            assert!(response == first, "the same request got another answer");
        }
        let (cpu, wall) = (median(cpu), median(wall));
        let (placed, shared) = judge(&request, &picks(&request, &first));
        let by_chance = |seed| judge(&request, &fleet::random_pick(&request, &mut Random(seed)));
        let (random_placed, random_shared) = (2..5).map(by_chance).unzip();
        println!(
            "{machines:8} {:7} {claimed_percent:6}% {:7} {:7} | {placed:6} {shared:6} | {:14} {:6}",
            request.hosts.len(),
            cpu.as_millis(),
            wall.as_millis(),
            median(random_placed),
            median(random_shared),
        );
        cpu
    }

    /// The nanoseconds that each thread of the two processes has run.
    fn thread_times(&self) -> HashMap<std::path::PathBuf, u64> {
        // The kernel brings a thread's figure up to date when it leaves the core.
        std::thread::sleep(Duration::from_millis(1));
        let tasks = |pid| fs::read_dir(format!("/proc/{pid}/task")).unwrap();
        let threads = [process::id(), self.process.id().unwrap()].into_iter().flat_map(tasks);
        let times = threads.filter_map(|thread| {
            let path = thread.ok()?.path().join("schedstat");
            let time = fs::read_to_string(&path).ok()?.split(' ').next()?.parse().ok()?;
            Some((path, time))
        });
        let times: HashMap<_, _> = times.collect();
        assert!(times.values().any(|&time| time > 0), "this kernel does not report thread times");
        times
    }
}

fn picks<'a>(request: &'a SelectRequest, response: &SelectResponse) -> Vec<Option<&'a Host>> {
    let hosts: HashMap<_, _> = request.hosts.iter().map(|host| (&host.name, host)).collect();
    let picks = response.results.iter().map(|result| match result.outcome.as_ref().unwrap() {
        Outcome::Placement(placement) => Some(hosts[&placement.host_name]),
        Outcome::NoHost(_) => None,
        Outcome::InvalidSelector(invalid) => panic!("{invalid:?}"),
    });
    picks.collect()
}

/// Checks the picks. Gives how many machines are placed, and how many of them share a rack.
fn judge(request: &SelectRequest, picks: &[Option<&Host>]) -> (usize, usize) {
    let (mut hosts, mut racks) = (HashSet::new(), HashSet::new());
    for (number, (machine, pick)) in request.requests.iter().zip(picks).enumerate() {
        let Some(host) = pick else { continue };
        assert!(fleet::suits(number, host) && hosts.insert(&host.name), "{machine:?} on {host:?}");
        racks.insert((&machine.reuse_group, &host.labels[RACK]));
    }
    (hosts.len(), hosts.len() - racks.len())
}

fn median<T: Ord>(mut values: Vec<T>) -> T {
    values.sort_unstable();
    values.swap_remove(values.len() / 2)
}
