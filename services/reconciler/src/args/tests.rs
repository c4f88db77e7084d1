use clap::Parser;

use super::*;

fn parse(flags: &str) -> Result<Args, clap::Error> {
    let services = "--plaintext --host-selector http://a --ipam http://b --data-renderer http://c";
    Args::try_parse_from(format!("ferrule-reconciler {services} {flags}").split_whitespace())
}

#[test]
fn the_flags_of_capm3_that_have_an_effect_keep_their_spelling() {
    let args = parse(
        "--leader-elect --leader-elect-lease-duration=1m30s --namespace= --health-addr=:9440 \
         --enableBMHNameBasedPreallocation=true --logging-format=json \
         --skip-crd-migration-phases=CleanupManagedFields,StorageVersionMigration",
    )
    .unwrap();
    assert!(args.host_named_claims);
    assert_eq!(args.namespace(), None);
    assert_eq!(args.health_addr.to_string(), "[::]:9440");
    assert_eq!(args.log.log_format, ferrule_service::LogFormat::Json);
}

#[test]
fn only_openshift_does_without_two_services_and_each_front_end_has_its_own_flags() {
    let alone = |flags: &str| {
        let line = format!("ferrule-reconciler --plaintext --host-selector http://a {flags}");
        Args::try_parse_from(line.split_whitespace())
    };
    for flags in ["", "--front-end cluster-api"] {
        assert!(alone(flags).unwrap_err().to_string().contains("--data-renderer <URL>"));
    }
    let foreign = |args: Result<Args, _>| args.unwrap().foreign_flag();
    assert_eq!(foreign(alone("--front-end openshift --max-concurrent-deprovisions 1")), None);
    assert_eq!(foreign(alone("--front-end openshift --shared-hosts")), Some("--shared-hosts"));
    let limit = "--max-concurrent-deprovisions";
    assert_eq!(foreign(parse(&format!("{limit} 1"))), Some(limit));
}

#[test]
fn providers_add_up() {
    let flags = "--ipam-provider=name=a,url=http://d --ipam-provider name=b,url=http://e";
    assert_eq!(parse(flags).unwrap().ipam_providers.len(), 2);
}

#[test]
fn a_bad_value_or_an_unknown_flag_is_refused() {
    for flag in [
        "--leader-elect=maybe",
        "--leader-elect-retry-period=-2s",
        "--namespce=a",
        "--sync-period=10m",
    ] {
        let error = parse(flag).unwrap_err().to_string();
        assert!(error.contains(flag.split('=').next().unwrap()), "{error}");
    }
}
