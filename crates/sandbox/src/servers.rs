//! Ferrule's four servers, each a process of its own.

use std::{cell::Cell, path::PathBuf};

use futures::future::try_join_all;

use crate::{
    Error, Options,
    control_plane::ControlPlane,
    folder::{Layout, write_private},
    pki::{Authority, Identity, LOOPBACK},
    probe::{self, Handshake},
    process::{Command, Supervisor, free_port},
    programs::{HETZNER_DRIVER, RECONCILER, SERVICES},
    webhooks::Webhooks,
};

/// The user name of the service account in `deploy/rbac`.
const SERVICE_ACCOUNT: &str = "system:serviceaccount:ferrule-system:ferrule-reconciler";

pub async fn start(
    supervisor: &Supervisor,
    layout: &Layout,
    plane: &ControlPlane,
    webhooks: Option<&mut Webhooks>,
    options: &Options,
) -> Result<(), Error> {
    let serve = |name: &str, tls: &Identity<PathBuf>| {
        Command::new(supervisor.ferrule())
            .args(["serve", short(name)])
            .flag("tls-cert", &tls.cert)
            .flag("tls-key", &tls.key)
            .flag("tls-ca", &tls.ca)
    };
    let authority = Authority::new("services")?;
    let caller = authority.program(RECONCILER, &[RECONCILER])?;
    let handshake = Handshake::new(&caller)?;
    let needed = if options.openshift { &SERVICES[..1] } else { &SERVICES };
    let ports = try_join_all(needed.iter().map(async |&name| {
        let tls = authority.program(name, LOOPBACK)?.write(layout, name)?;
        let http = Cell::new(0);
        let command = |port| {
            // A port of 0 still works, if only without a known address.
            http.set(free_port().unwrap_or_default());
            serve(name, &tls).flag("listen", address(port)).flag("health-addr", address(http.get()))
        };
        let port = supervisor.listen(name, command, |port| handshake.succeeds(port)).await?;
        publish(layout, name, http.get()).map(|()| port)
    }))
    .await?;

    let tls = caller.write(layout, RECONCILER)?;
    let kubeconfig = plane.kubeconfig(SERVICE_ACCOUNT, "system:serviceaccounts")?;
    let kubeconfig = layout.write_state("ferrule-reconciler.kubeconfig", &kubeconfig)?;
    let webhook_args = webhooks.map(Webhooks::hand_over);
    let command = |port| {
        let services = SERVICES.iter().zip(&ports);
        serve(RECONCILER, &tls)
            .args(
                services.map(|(name, port)| format!("--{}=https://127.0.0.1:{port}", short(name))),
            )
            .flag("kubeconfig", &kubeconfig)
            .flag("health-addr", address(port))
            .args(webhook_args.iter().flatten())
            .args(options.openshift.then_some("--front-end=openshift"))
            .args(&options.reconciler_args)
    };
    publish(layout, RECONCILER, supervisor.listen(RECONCILER, command, probe::readyz).await?)
}

pub async fn start_hetzner_driver(
    supervisor: &Supervisor,
    layout: &Layout,
    plane: &ControlPlane,
    flags: &[String],
) -> Result<(), Error> {
    let user = format!("system:serviceaccount:ferrule-system:{HETZNER_DRIVER}");
    let kubeconfig = plane.kubeconfig(&user, "system:serviceaccounts")?;
    let kubeconfig = layout.write_state("ferrule-hetzner-driver.kubeconfig", &kubeconfig)?;
    let command = |port| {
        let serve = Command::new(supervisor.ferrule()).args(["serve", short(HETZNER_DRIVER)]);
        serve.flag("kubeconfig", &kubeconfig).flag("health-addr", address(port)).args(flags)
    };
    publish(
        layout,
        HETZNER_DRIVER,
        supervisor.listen(HETZNER_DRIVER, command, probe::readyz).await?,
    )
}

fn address(port: u16) -> String {
    format!("127.0.0.1:{port}")
}

fn publish(layout: &Layout, server: &str, port: u16) -> Result<(), Error> {
    write_private(&layout.http(server), &format!("{}\n", address(port)))
}

/// A server's name as a subcommand, and as the reconciler's flag for it.
fn short(name: &str) -> &str {
    name.trim_start_matches("ferrule-")
}
