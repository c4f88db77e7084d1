//! `ferrule hosts import`, as a user runs it. NetBox is a stand-in, but under `tests/netbox/run`.
#![cfg(test)]

use ferrule_harness::{Exit, Json};
use ferrule_netbox_testkit::{NetBox, Server};
use serde_json::Value;
use tokio::process::Command;

const MANUAL: &str = include_str!("../../../docs/how-to/add-hosts.md");

/// Runs in a folder that has these files.
async fn import(arguments: &str, files: &[(&str, &[u8])]) -> Exit {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrule"));
    command.args(["hosts", "import"]).args(arguments.split(' ')).current_dir(folder.path());
    Exit::of(command, "").await
}

fn block(language: &str) -> &'static str {
    MANUAL.split_once(&format!("```{language}\n")).unwrap().1.split("```").next().unwrap()
}

#[tokio::test]
async fn the_manuals_sheet_gives_its_host_in_each_of_excels_encodings() {
    let sheet = block("csv");
    let marked = format!("\u{feff}{sheet}");
    let unicode_text: Vec<_> =
        marked.replace(',', "\t").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [sheet.as_bytes(), marked.as_bytes(), &unicode_text] {
        let output = import("-f hosts.csv -n lab", &[("hosts.csv", content)]).await.success();
        assert!(output.contains(block("yaml")), "{output}");
    }
    let latin_1 = [sheet.as_bytes(), b"r2-a,192.0.2.9,020000000009,root,gr\xfcn\n"].concat();
    let refused = import("-f hosts.csv", &[("hosts.csv", &latin_1)]).await;
    assert!(refused.errors.contains("hosts.csv:4: this is not UTF-8 text"), "{refused:?}");
}

#[tokio::test]
async fn nothing_is_printed_if_anything_is_wrong() {
    let sheet = format!("{}r2-a,192.0.2.9,00-00-5E-00-53-01,root,hunter2\n", block("csv"));
    let refused = import("-f hosts.csv", &[("hosts.csv", sheet.as_bytes())]).await;
    assert_eq!((refused.code, &*refused.output, &*refused.errors), (Some(1), "", block("text")));
}

#[tokio::test]
async fn netbox_devices_become_hosts() {
    const COPPER: &str = "1000base-t";
    let bmc = ("bmc", COPPER, "02:00:00:00:00:ff", false);
    let (first, second) =
        (("eno1", COPPER, "02:00:00:00:00:0a", false), ("eno2", COPPER, "02:00:00:00:00:0b", true));
    let netbox = NetBox::start().await;
    let site = netbox
        .add_site(&[
            Server {
                name: "One",
                status: "active",
                bmc: Some("192.0.2.1/24"),
                nics: &[bmc, first, ("br0", "bridge", "02:00:00:00:00:0c", false)],
            },
            Server {
                name: "two",
                status: "staged",
                bmc: Some("2001:db8::2/64"),
                nics: &[bmc, first, second],
            },
            Server { name: "switch", status: "active", bmc: None, nics: &[first] },
            Server { name: "ordered", status: "planned", bmc: Some("192.0.2.4/24"), nics: &[bmc] },
        ])
        .await;
    let untagged = ("eno2", COPPER, "02:00:00:00:00:0b", false);
    let ambiguous = netbox
        .add_site(&[Server {
            name: "three",
            status: "active",
            bmc: Some("192.0.2.3/24"),
            nics: &[bmc, first, untagged],
        }])
        .await;
    let from = async |site: &str, token: &str| {
        let flags = "--netbox-token-file token --username root --password-file password --bmc redfish://{ip}/redfish/v1/Systems/1";
        let files = [("token", token.as_bytes()), ("password", b"hunter2\n")];
        import(&format!("--netbox-url {} --site {site} {flags}", netbox.url), &files).await
    };

    let imported = from(&site, &netbox.devices_token).await;
    for warning in [
        "(switch) is left out: it has no out-of-band IP address",
        "(ordered) is left out: its status is planned",
    ] {
        assert!(imported.errors.contains(warning), "{imported:?}");
    }
    let objects: Vec<Value> = serde_saphyr::from_multiple(&imported.success()).unwrap();
    let facts = |it: &Value| {
        [
            it.name(),
            it.text("/spec/bmc/address"),
            it.text("/spec/bootMACAddress"),
            it.label("ferrule.io/rack").unwrap(),
        ]
        .join(" ")
    };
    assert_eq!(
        objects.iter().skip(1).step_by(2).map(facts).collect::<Vec<_>>(),
        [
            "one redfish://192.0.2.1/redfish/v1/Systems/1 02:00:00:00:00:0a Rack-1",
            "two redfish://[2001:db8::2]/redfish/v1/Systems/1 02:00:00:00:00:0b Rack-1",
        ]
    );
    assert_eq!(objects[0].text("/data/password"), "aHVudGVyMg==");

    for (site, token, error) in [
        (
            &ambiguous,
            &*netbox.devices_token,
            "(three) could boot from eno1, eno2; give exactly one of them the tag pxe",
        ),
        (&site, "wrong", "NetBox refused the token"),
    ] {
        let refused = from(site, token).await;
        assert!(refused.output.is_empty() && refused.errors.contains(error), "{refused:?}");
    }
}
