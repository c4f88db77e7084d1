//! `ferrule hosts import`. It reads no cluster, and prints everything or nothing.

use std::{path::PathBuf, time::Duration};

use ferrule_api::names::label;
use ferrule_hetzner_driver::robot::{self, Login, Robot};
use ferrule_import::{Import, Options};
use ferrule_ipam_netbox::{Connection, devices};

use crate::{Failure, namespace, render::tell, report};

/// For all requests to NetBox together.
const NETBOX_DEADLINE: Duration = Duration::from_mins(10);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true))]
#[group(skip)]
pub struct Args {
    /// A CSV file, or - for standard input. Its columns are name, bmc, mac, username, password or
    /// secret, rack, disk and label:KEY
    #[arg(short, long, value_name = "FILE", num_args = 1.., group = "source")]
    filename: Vec<PathBuf>,
    /// The objects' namespace [default: none, for kubectl to choose]
    #[arg(short, long, value_name = "NAME", value_parser = namespace::parse)]
    namespace: Option<String>,
    /// The label to put the rack in
    #[arg(long, value_name = "KEY", default_value = label::RACK, value_parser = label_key)]
    rack_label: String,
    /// The BMC's user, for a host that has none. With --hetzner, Robot's web service user
    #[arg(long, value_name = "NAME")]
    username: Option<String>,
    /// A file with that user's password
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// An existing Secret, for a host that has no password. With --hetzner, the driver's, unless it is named hetzner
    #[arg(long, value_name = "NAME")]
    secret: Option<String>,
    /// Have the baremetal operator accept any certificate from a BMC, such as a self-signed one
    #[arg(long)]
    disable_certificate_verification: bool,

    /// List the dedicated servers of a Hetzner account, in place of a file. None is touched
    #[arg(long, group = "source", requires_all = ["username", "password_file"], help_heading = "Hetzner")]
    #[arg(conflicts_with_all = ["NetBoxFlags", "rack_label", "disable_certificate_verification"])]
    hetzner: bool,
    /// Hetzner's Robot web service
    #[arg(long, value_name = "URL", default_value = robot::URL, help_heading = "Hetzner")]
    #[arg(conflicts_with_all = ["filename", "netbox_url"])]
    robot_url: String,

    /// Read devices from this NetBox, in place of a file
    #[arg(
        long,
        value_name = "URL",
        group = "source",
        requires = "netbox_token_file",
        help_heading = "NetBox"
    )]
    netbox_url: Option<String>,
    #[command(flatten)]
    netbox: NetBoxFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "NetBox")]
#[group(multiple = true, conflicts_with = "filename")]
struct NetBoxFlags {
    /// A file that holds an API token
    #[arg(long, value_name = "FILE")]
    netbox_token_file: Option<PathBuf>,
    /// The authorities that may sign NetBox's certificate, as a PEM file [default: the system's]
    #[arg(long, value_name = "FILE")]
    netbox_ca: Option<PathBuf>,
    /// Send the token unencrypted to an http:// URL that is not on loopback
    #[arg(long)]
    netbox_allow_http: bool,
    /// Only the devices of this site; repeatable
    #[arg(long, value_name = "SLUG")]
    site: Vec<String>,
    /// Only the devices of this role; repeatable
    #[arg(long, value_name = "SLUG")]
    role: Vec<String>,
    /// Only the devices with this tag; repeatable
    #[arg(long, value_name = "SLUG")]
    tag: Vec<String>,
    /// Each BMC's URL, with {ip} for the device's out-of-band address
    #[arg(long, value_name = "URL", default_value = "ipmi://{ip}", value_parser = bmc_pattern)]
    bmc: String,
}

fn label_key(text: &str) -> Result<String, &'static str> {
    if ferrule_import::is_label_key(text) {
        Ok(text.into())
    } else {
        Err("no label has such a key")
    }
}

fn bmc_pattern(text: &str) -> Result<String, &'static str> {
    if text.contains("{ip}") { Ok(text.into()) } else { Err("it must contain {ip}") }
}

pub async fn run(args: Args) -> Result<(), Failure> {
    if let Some(folder) = args.filename.iter().chain(&args.password_file).find(|it| it.is_dir()) {
        return Err(format!("{} is a folder; name a file", folder.display()).into());
    }
    if args.password_file.is_some() && args.secret.is_some() && !args.hetzner {
        return Err("--password-file cannot be used with --secret".into());
    }
    let password = ferrule_preview::read(args.password_file.as_slice())?.pop();
    let options = Options {
        namespace: args.namespace,
        rack_label: args.rack_label,
        username: args.username,
        password: password
            .map(|it| it.text.trim_end_matches(['\r', '\n']).to_owned())
            .filter(|it| !it.is_empty()),
        secret: args.secret,
        disable_certificate_verification: args.disable_certificate_verification,
    };
    if args.hetzner {
        return from_hetzner(&args.robot_url, options).await;
    }
    let mut import = Import::default();
    for sheet in ferrule_preview::read(&args.filename)? {
        import.add_sheet(&sheet.name, &sheet.text);
    }
    if let Some(netbox_url) = args.netbox_url {
        let NetBoxFlags { netbox_token_file, netbox_ca, netbox_allow_http, site, role, tag, bmc } =
            args.netbox;
        let netbox_token_file = netbox_token_file.unwrap_or_default();
        let connection = Connection { netbox_url, netbox_token_file, netbox_ca, netbox_allow_http };
        let selection = devices::Selection { sites: site, roles: role, tags: tag };
        let read = tokio::time::timeout(NETBOX_DEADLINE, devices::read(&connection, &selection));
        import.add_devices(
            &read.await.map_err(|_| "NetBox has not finished answering after 10 minutes")??,
            &bmc,
        );
    }

    let harmless =
        |lines: &[String]| lines.iter().map(|it| report::harmless(it)).collect::<Vec<_>>();
    tell("warning", &harmless(&import.warnings));
    match import.finish(&options) {
        Ok(manifests) => Ok(report::print(&manifests).map(drop)?),
        Err(errors) => {
            tell("error", &harmless(&errors));
            Err("nothing was imported".into())
        }
    }
}

async fn from_hetzner(url: &str, options: Options) -> Result<(), Failure> {
    let password = options.password.ok_or("the file in --password-file is empty")?;
    let login = Login { username: options.username.unwrap_or_default(), password };
    let servers = Robot::new(url)?.account(&login).servers().await?;
    let secret = options.secret.as_deref().unwrap_or("hetzner");
    let (manifests, left_out) =
        ferrule_import::hetzner::hosts(&servers, options.namespace.as_deref(), secret);
    tell("warning", &left_out);
    if manifests.is_empty() {
        return Err("there are no hosts to import".into());
    }
    Ok(report::print(&manifests).map(drop)?)
}
