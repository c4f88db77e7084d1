//! `ferrule ipam`.

use std::io::{self, Write};

use ferrule_conformance::{Report, Verdict};
use ferrule_proto::ipam::v1::{Pool, PoolRange};
use ferrule_service::{Channel, TlsArgs, shutdown_signal};

use crate::Failure;

/// The range of a pool that is given neither ranges nor parameters.
const DEFAULT_RANGE: &str = "192.0.2.0/27";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Test a server against the Ipam contract. It makes leases of its own, and releases them
    Conformance(Conformance),
}

#[derive(clap::Args)]
pub struct Conformance {
    /// The server, as https://HOST:PORT, or as http://HOST:PORT with --plaintext
    #[arg(long, value_name = "URL")]
    endpoint: String,
    #[command(flatten)]
    tls: TlsArgs,
    /// The namespace of the test's pools
    #[arg(short, long, default_value = "default", value_name = "NAME")]
    namespace: String,
    /// A range that nothing else draws on, as FIRST-LAST or a CIDR; repeatable [default: 192.0.2.0/27, or none with --parameter]
    #[arg(long = "range", value_name = "RANGE")]
    ranges: Vec<String>,
    /// The pool's prefix length
    #[arg(long, value_name = "LENGTH")]
    prefix: Option<u8>,
    /// The pool's gateway
    #[arg(long, value_name = "ADDRESS")]
    gateway: Option<String>,
    /// A DNS server of the pool; repeatable
    #[arg(long = "dns-server", value_name = "ADDRESS")]
    dns_servers: Vec<String>,
    /// A provider parameter of the pool; repeatable
    #[arg(long = "parameter", value_parser = parameter, value_name = "NAME=VALUE")]
    parameters: Vec<(String, String)>,
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it must be NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

pub async fn run(Command::Conformance(args): Command) -> Result<(), Failure> {
    let channel = Channel::new(&args.endpoint, &args.tls)?;
    let stop = shutdown_signal()?;
    // A closed pipe must not cut the clean-up short.
    let show = |line: &dyn std::fmt::Display| drop(writeln!(io::stdout(), "{line}"));
    let report = ferrule_conformance::run(channel, &pool(args), &stop, |found| show(found)).await;
    for leftover in &report.leftovers {
        show(&format_args!("Could not release: {leftover}"));
    }
    if let Some(error) = report.cut_short {
        return Err(error.into());
    }
    show(&summary(&report));
    if report.conforms() { Ok(()) } else { Err("the server does not conform".into()) }
}

fn pool(mut args: Conformance) -> Pool {
    if args.ranges.is_empty() && args.parameters.is_empty() {
        args.ranges.push(DEFAULT_RANGE.into());
    }
    let ranges = args.ranges.into_iter().map(|text| match text.split_once('-') {
        Some((start, end)) => {
            PoolRange { start: start.into(), end: end.into(), ..Default::default() }
        }
        None => PoolRange { subnet: text, ..Default::default() },
    });
    Pool {
        namespace: args.namespace,
        ranges: ranges.collect(),
        prefix: args.prefix.unwrap_or_default().into(),
        gateway: args.gateway.unwrap_or_default(),
        dns_servers: args.dns_servers,
        provider_parameters: args.parameters.into_iter().collect(),
        ..Pool::default()
    }
}

fn summary(report: &Report) -> String {
    let passed = report.findings.iter().filter(|found| found.verdict == Verdict::Passed).count();
    let failed = report.failed().len();
    let skipped = report.findings.len() - passed - failed;
    let left = report.leftovers.len();
    format!("Passed: {passed}, failed: {failed}, skipped: {skipped}. Leases left behind: {left}.")
}
