//! Label selectors.

use ferrule_proto::selector::v1::{HostRequest, LabelRequirement, Selector};

use crate::fixture::{With, host, machine, select};

fn requiring(key: &str, operator: &str, values: &[&str]) -> HostRequest {
    let values = values.iter().map(ToString::to_string).collect();
    let match_expressions =
        vec![LabelRequirement { key: key.into(), operator: operator.into(), values }];
    HostRequest {
        selector: Some(Selector { match_expressions, ..Selector::default() }),
        ..machine("m")
    }
}

#[test]
fn every_operator_matches_as_in_kubernetes() {
    let values = [None, Some(""), Some("a"), Some("5"), Some("10")];
    let (y, n) = (true, false);
    let cases: [(&str, &[&str], _, _); 12] = [
        ("=", &["a"], "k=a", [n, n, y, n, n]),
        ("==", &["a"], "k=a", [n, n, y, n, n]),
        ("=", &[""], "k=", [n, y, n, n, n]),
        ("!=", &["a"], "k!=a", [y, y, n, y, y]),
        ("in", &["a", "5"], "k in (a,5)", [n, n, y, y, n]),
        ("In", &["A"], "k=A", [n, n, n, n, n]),
        ("NotIn", &["a", "5"], "k notin (a,5)", [y, y, n, n, y]),
        ("Exists", &[], "k", [n, y, y, y, y]),
        ("!", &[], "!k", [y, n, n, n, n]),
        ("gt", &["5"], "k>5", [n, n, n, n, y]),
        ("Gt", &["4"], "k>4", [n, n, n, y, y]),
        ("lt", &["10"], "k<10", [n, n, n, y, n]),
    ];
    for (operator, operands, detail, matches) in cases {
        for (value, matches) in values.into_iter().zip(matches) {
            let host = value.map_or(host("h"), |value| host("h").label("k", value));
            let expected = if matches { "h".into() } else { format!("1 LabelMismatch {detail}") };
            let got = select(&[requiring("k", operator, operands)], &[host]);
            assert_eq!(got, [expected], "{operator} {operands:?} on {value:?}");
        }
    }
}

#[test]
fn labels_and_expressions_must_all_hold() {
    let key = "example.com/gpu";
    let machines = [requiring(key, "exists", &[]).label("tier", "gold")];
    let mut hosts = vec![host("gpu").label(key, "1"), host("gold").label("tier", "gold")];
    assert_eq!(
        select(&machines, &hosts),
        ["1 LabelMismatch tier=gold, 1 LabelMismatch example.com/gpu"]
    );
    hosts.push(host("both").label(key, "1").label("tier", "gold"));
    assert_eq!(select(&machines, &hosts), ["both"]);
}

#[test]
fn an_invalid_selector_fails_its_own_machine_alone() {
    let cases: [(&str, &str, &[&str], &str); 14] = [
        ("k", "DoesNotExist", &[], "operator"),
        ("k", "", &["a"], "operator"),
        ("k", "=", &[], "values"),
        ("k", "!=", &["a", "b"], "values"),
        ("k", "in", &[], "values"),
        ("k", "notin", &["a,b"], "values"),
        ("k", "exists", &["a"], "values"),
        ("k", "!", &["a"], "values"),
        ("k", "gt", &["1.5"], "values"),
        ("k", "lt", &["1", "2"], "values"),
        ("", "!", &[], "key"),
        ("tier=gold", "!", &[], "key"),
        ("a/b/c", "!", &[], "key"),
        ("Example.com/k", "!", &[], "key"),
    ];
    for (key, operator, values, field) in cases {
        let got = select(&[requiring(key, operator, values), machine("next")], &[host("h")]);
        assert_eq!(got, [format!("invalid match_expressions[0].{field}"), "h".into()]);
    }
    assert_eq!(select(&[machine("m").label("k", "a b")], &[host("h")]), ["invalid match_labels"]);
}
