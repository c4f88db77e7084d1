use ferrule_proto::renderer::v1::{BondParameter, Null, Value, ValueList, ValueMap, value::Kind};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::fixture::{edited, meta, meta_data, net, render, string};

fn value(kind: Kind) -> Value {
    Value { kind: Some(kind) }
}

#[test]
fn keys_are_sorted_and_every_string_is_quoted() {
    let strings = [("on", "0012"), ("a", "\"\\\n\0\u{85}\u{2028}\u{feff}é😀")];
    let item = edited(|i| meta(i).strings = strings.map(|(key, text)| string(key, text)).into());
    let expected = r#""a": "\"\\\n\u0000\u0085\u2028\uFEFFé\U0001F600"
"on": "0012"
"providerid": "ns/h/m3m"
"#;
    assert_eq!(render(item).unwrap().meta_data.unwrap(), expected);
}

#[test]
fn a_long_key_is_written_as_an_explicit_one() {
    let key = "k".repeat(2000);
    let item = edited(|i| meta(i).strings = vec![string(&key, "v")]);
    assert!(
        render(item).unwrap().meta_data.unwrap().starts_with(&format!("? \"{key}\"\n: \"v\"\n"))
    );
}

#[test]
fn bond_parameters_keep_their_type() {
    let list =
        |kinds: Vec<Kind>| Kind::List(ValueList { values: kinds.into_iter().map(value).collect() });
    let map = ValueMap { entries: [("k".into(), value(list(vec![list(vec![])])))].into() };
    for (kind, expected) in [
        (Kind::Integer(100), " 100\n"),
        (Kind::Text("100".into()), " \"100\"\n"),
        (Kind::Real(100.0), " 100.0\n"),
        (Kind::Real(1e20), " 1.0e+20\n"),
        (Kind::Real(-1.5e-7), " -1.5e-7\n"),
        (Kind::Boolean(true), " true\n"),
        (Kind::Null(Null {}), " null\n"),
        (Kind::Map(ValueMap::default()), " {}\n"),
        (Kind::Map(map), "\n    \"k\":\n    - []\n"),
        (list(vec![list(vec![Kind::Integer(1), Kind::Integer(2)])]), "\n  - - 1\n    - 2\n"),
    ] {
        let parameter = BondParameter { name: "queue_id".into(), value: Some(value(kind)) };
        let item = edited(|i| net(i).bonds[0].parameters = vec![parameter]);
        let document = render(item).unwrap().network_data.unwrap();
        assert!(document.contains(&format!("\n  \"bond_queue_id\":{expected}")), "{document}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_reads_back_unchanged(text in prop::collection::vec(any::<char>(), 0..300)) {
        let text = String::from_iter(text);
        let document = meta_data(edited(|i| meta(i).strings = vec![string(&text, &text)]));
        prop_assert_eq!(&document[&text], &text);
    }
}
