//! Spreadsheets as they are really saved and typed.
#![cfg(test)]

use ferrule_import::{Import, Options};
use serde_json::{Value, json};

const HEAD: &str = "name,bmc,mac,username,password,rack,disk,label:example.com/role";
const FIRST: &str = "r1-a,redfish://198.51.100.1/redfish/v1/Systems/1,00:00:5e:00:53:0a,root,hunter2,01,/dev/sda,no";
const SECOND: &str = "r1-b,198.51.100.2,00:00:5e:00:53:0b,root,hunter3,Rack 2,wwn=0x5000c5,";

fn options() -> Options {
    Options {
        namespace: Some("lab".into()),
        rack_label: "ferrule.io/rack".into(),
        username: None,
        password: None,
        secret: None,
        disable_certificate_verification: false,
    }
}

fn import_with(text: &str, options: &Options) -> Result<Vec<Value>, Vec<String>> {
    let mut import = Import::default();
    import.add_sheet("f", text);
    import.finish(options).map(|yaml| serde_saphyr::from_multiple(&yaml).unwrap())
}

fn import(text: &str) -> Result<Vec<Value>, Vec<String>> {
    import_with(text, &options())
}

fn clean() -> String {
    format!("{HEAD}\n{FIRST}\n{SECOND}\n")
}

#[test]
fn each_row_gives_a_secret_and_a_host() {
    let objects = import(&clean()).unwrap();
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "r1-a-bmc", "namespace": "lab"},
        "type": "Opaque", "data": {"username": "cm9vdA==", "password": "aHVudGVyMg=="},
    });
    let host = json!({
        "apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost",
        "metadata": {"name": "r1-a", "namespace": "lab", "labels": {"ferrule.io/rack": "01", "example.com/role": "no"}},
        "spec": {
            "online": true, "bootMACAddress": "00:00:5e:00:53:0a", "rootDeviceHints": {"deviceName": "/dev/sda"},
            "bmc": {"address": "redfish://198.51.100.1/redfish/v1/Systems/1", "credentialsName": "r1-a-bmc"},
        },
    });
    assert_eq!((objects.len(), &objects[..2]), (4, &[secret, host][..]));
    assert_eq!(objects[3]["metadata"]["labels"], json!({"ferrule.io/rack": "Rack-2"}));
    assert_eq!(objects[3]["spec"]["bmc"]["address"], "ipmi://198.51.100.2");
    assert_eq!(objects[3]["spec"]["rootDeviceHints"], json!({"wwn": "0x5000c5"}));
}

#[test]
fn every_form_of_a_file_gives_the_same() {
    let each_line =
        |edit: fn(&str) -> String| clean().lines().map(edit).collect::<Vec<_>>().join("\n");
    for (form, text) in [
        ("Windows", clean().replace('\n', "\r\n")),
        ("old Mac", clean().replace('\n', "\r")),
        ("semicolons", clean().replace(',', ";")),
        ("tabs", clean().replace(',', "\t")),
        ("sep=", format!("sep=;\n{}", clean().replace(',', ";"))),
        ("spaces after commas", clean().replace(',', ", ")),
        ("all quoted", each_line(|line| format!("\"{}\"", line.replace(',', "\",\"")))),
        ("empty columns", each_line(|line| format!(",{line},,"))),
        ("a title", format!("Servers, hall 2\n,,,\n\n{}", clean())),
        (
            "empty rows and a comment",
            format!("{HEAD}\n\n,,,,\n{FIRST}\n# new\n  \n{SECOND}\n,,,\n"),
        ),
        ("two files joined", format!("{HEAD}\n{FIRST}\n\u{feff}{HEAD}\n{SECOND}")),
        (
            "two tables",
            format!(
                "{HEAD}\n{FIRST}\n{}\n{}",
                HEAD.replace("password,rack", "rack,password"),
                SECOND.replace("hunter3,Rack 2", "Rack 2,hunter3")
            ),
        ),
        ("a password kept as text", clean().replace("hunter2", "=\"hunter2\"")),
        ("capitals", clean().replace(HEAD, &HEAD.to_uppercase()).replace("r1-a", "R1-A")),
        ("a title of two words", clean().replace("username", "User Name")),
        ("a column of notes", format!("{HEAD},notes\n{FIRST},\"two\nlines\"\n{SECOND}")),
        ("kept as text", clean().replace(",01,", ",=\"01\",")),
        ("a bare device", clean().replace("/dev/sda", "sda").replace("wwn=0x5000c5", "0x5000C5")),
    ] {
        assert_eq!(import(&text), import(&clean()), "{form}");
    }
}

#[test]
fn every_spelling_of_a_mac_address_gives_the_same() {
    for mac in [
        "00-00-5E-00-53-0A",
        "0000.5e00.530a",
        "00005E00530A",
        "'00005e00530a",
        "00005e-00530a",
        "0:0:5e:0:53:a",
        "00 00 5e 00 53 0a",
    ] {
        assert_eq!(import(&clean().replace("00:00:5e:00:53:0a", mac)), import(&clean()), "{mac}");
    }
}

#[test]
fn a_repeat_names_both_rows() {
    let second = |from: &str, to: &str| {
        import(&format!("Title\n\n{HEAD}\r\n{FIRST}\r\n\r\n{}", SECOND.replace(from, to)))
    };
    let same = |name, column| {
        Err(vec![format!("f row 4 (r1-a) and f row 6 ({name}) have the same {column}")])
    };
    assert_eq!(second("r1-b", "R1-A"), same("r1-a", "name"));
    assert_eq!(second("00:00:5e:00:53:0b", "0000.5E00.530A"), same("r1-b", "mac"));
    for bmc in [
        "198.51.100.1",
        "ipmi://198.51.100.1:623",
        "redfish://198.51.100.1/redfish/v1",
        "idrac-redfish://198.51.100.1:443/redfish/v1/Systems/1/",
    ] {
        assert_eq!(second("198.51.100.2", bmc), same("r1-b", "bmc"), "{bmc}");
    }
    // A chassis, or an emulator, has several servers at one address.
    for bmc in ["redfish://198.51.100.1/redfish/v1/Systems/2", "ipmi://198.51.100.1:6231"] {
        assert_eq!(second("198.51.100.2", bmc).map(|all| all.len()), Ok(4), "{bmc}");
    }
}

#[test]
fn a_mistake_is_named_and_no_password_is() {
    for (from, to, expected) in [
        ("00:00:5e:00:53:0a", "5.3E+10", "f row 2: mac: a spreadsheet has made a number of it"),
        ("00:00:5e:00:53:0a", "1122334455", "f row 2: mac: a spreadsheet has made a number of it"),
        ("00:00:5e:00:53:0a", "hunter2", "f row 2: mac: it is no MAC address"),
        ("00:00:5e:00:53:0a", "éééééé", "f row 2: mac: it is no MAC address"),
        ("00:00:5e:00:53:0a", "01:00:5e:00:53:0a", "multicast"),
        ("00:00:5e:00:53:0a", "", "f row 2: mac: it is empty"),
        ("r1-a", "hunter 2", "f row 2: name: "),
        ("redfish://", "redfish://root:hunter2@", "f row 2: bmc: it has credentials in it"),
        ("redfish://", "https://", "f row 2: bmc: its scheme must name a driver"),
        ("hunter2", "hunter2,hunter2", "f row 2: it has more cells than the header"),
        ("hunter3", "hunter3,hunter4", "f row 3: it has more cells than the header"),
        (",01,/dev/sda,no", ",,,,hunter2", "f row 2: it has a cell under no title"),
        ("redfish://", "redfsh://", "f row 2: bmc: its scheme must name a driver"),
        ("198.51.100.2", "198.51.100.256", "f row 3: bmc: it is no IP address"),
        ("198.51.100.2", "198.051.100.002", "f row 3: bmc: it is no IP address"),
        ("198.51.100.2", "198.51.100.2/24", "f row 3: bmc: an IPMI address has no path"),
        ("hunter2", "hunter2 ", "f row 2: password: it starts or ends with a space"),
        ("hunter2", "\"hunter2", "f row 2: a quote is opened and never closed"),
        ("hunter2", "", "f row 2: password: it is empty"),
        (",01,", ",hunter2!,", "f row 2: rack: a label's value"),
        ("/dev/sda", "/dev/disk/by-id/hunter2", "f row 2: disk: give a device"),
        ("rack", "rakc", "f: the column \"rakc\" is not known; did you mean rack?"),
        ("rack", "mac", "f: there are two columns \"mac\""),
        ("rack", "secret", "f row 2: secret: give it or a password, not both"),
        ("label:example.com/role", "label:my role", "has no valid label key"),
        (HEAD, "", "f: no row has the titles name and bmc"),
    ] {
        let errors = import(&clean().replacen(from, to, 1)).unwrap_err().join("\n");
        assert!(errors.contains(expected) && !errors.contains("hunter"), "{to}: {errors}");
    }
    assert_eq!(import(HEAD), Err(vec!["there are no hosts to import".into()]));
}

#[test]
fn flags_supply_the_credentials_that_a_row_lacks() {
    let text = "name,bmc,secret\na,redfish-virtualmedia://192.0.2.1/1,own\nb,redfish-virtualmedia://192.0.2.2/1,";
    let named = |options: Options| -> Vec<Value> {
        let objects = import_with(text, &options).unwrap();
        objects
            .iter()
            .map(|it| json!([it["metadata"]["name"], it["spec"]["bmc"]["credentialsName"]]))
            .collect()
    };
    let shared = named(Options { secret: Some("shared".into()), ..options() });
    assert_eq!(shared, [json!(["a", "own"]), json!(["b", "shared"])]);
    let made =
        named(Options { username: Some("root".into()), password: Some("x".into()), ..options() });
    assert_eq!(made, [json!(["a", "own"]), json!(["b-bmc", null]), json!(["b", "b-bmc"])]);
}

#[test]
fn too_many_rows_are_refused() {
    let errors = import(&format!("name,bmc\n{}", "a,b\n".repeat(100_001))).unwrap_err();
    assert_eq!(errors, ["there are more than 100000 hosts; import them in parts"]);
}

#[test]
fn a_host_that_is_commented_out_is_named() {
    let mut import = Import::default();
    import.add_sheet("f", &format!("{HEAD}\n# new, from May\n#{FIRST}\n{SECOND}"));
    assert_eq!(import.warnings, ["f row 3 starts with #, and is left out"]);
}
