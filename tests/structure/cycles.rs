//! Finds sibling modules that import each other, directly or through others.

use std::collections::{BTreeMap, BTreeSet};

use crate::modules::{Crate, Segments};

/// For each module, the siblings that it or its children use.
type Graph = BTreeMap<Segments, BTreeSet<Segments>>;

/// Each circle, as the imports that form it.
pub fn find(code: &Crate) -> BTreeSet<String> {
    let graph = graph(code);
    let circle = |module: &Segments| {
        let is_in =
            |other: &Segments| reaches(&graph, module, other) && reaches(&graph, other, module);
        let imports = graph.iter().filter(|(from, _)| is_in(from)).flat_map(|(from, all)| {
            let within = all.iter().filter(|to| is_in(to));
            within.map(move |to| format!("{} -> {}", from.join("::"), to.join("::")))
        });
        imports.collect::<Vec<_>>().join(", ")
    };
    graph.keys().map(circle).filter(|imports| !imports.is_empty()).collect()
}

fn graph(code: &Crate) -> Graph {
    let mut graph = Graph::new();
    for (from, module) in &code.modules {
        for to in module.paths.iter().filter_map(|path| defining_module(code, from, path)) {
            let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            // A module may use its ancestors and its descendants.
            if let (Some(from), Some(to)) = (from.get(..=shared), to.get(..=shared)) {
                graph.entry(from.to_vec()).or_default().insert(to.to_vec());
            }
        }
    }
    graph
}

/// The module that defines what `path` names in `within`, following re-exports. `None` for a name
/// that is local or another crate's.
fn defining_module(code: &Crate, within: &Segments, path: &[String]) -> Option<Segments> {
    let mut at = within.clone();
    for (position, name) in path.iter().enumerate() {
        let child = [&at[..], std::slice::from_ref(name)].concat();
        let import = code.modules[&at].imports.get(name).filter(|it| it[0] != *name);
        match (&**name, import) {
            ("crate", _) => at.clear(),
            ("super", _) => _ = at.pop(),
            ("self", _) => {}
            // A function may have the name of the module that it is exported from.
            (_, Some(import))
                if position + 1 == path.len() || !code.modules.contains_key(&child) =>
            {
                return defining_module(code, &at, &[import, &path[position + 1..]].concat());
            }
            _ if code.modules.contains_key(&child) => at = child,
            _ => return (position > 0).then_some(at),
        }
    }
    Some(at)
}

fn reaches(graph: &Graph, from: &Segments, to: &Segments) -> bool {
    let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
    while let Some(module) = next.pop() {
        next.extend(graph.get(module).into_iter().flatten().filter(|it| seen.insert(*it)));
    }
    seen.contains(to)
}

#[test]
fn a_circle_is_found_through_children_re_exports_and_macros() {
    let with = |in_c: &str| {
        find(&Crate::of(&[
            ("lib.rs", "mod a; mod b; mod c; pub use b::B;"),
            ("a.rs", "mod child; pub const A: u8 = 0;"),
            ("a/child.rs", "use crate::B; use super::A;"),
            ("b.rs", "pub struct B(super::c::C);"),
            ("c.rs", in_c),
        ]))
    };
    let circle = BTreeSet::from(["a -> b, b -> c, c -> a".to_owned()]);
    assert_eq!(with("use crate::a::{self, A};"), circle);
    assert_eq!(with(r#"fn f() { println!("{}", crate::a::A) }"#), circle);
    assert_eq!(with("#[cfg(test)] mod tests { use crate::a::A; }"), BTreeSet::new());
}
