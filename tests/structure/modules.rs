//! Reads a crate's modules, and the paths that each one names. Tests are left out.

use std::{collections::BTreeMap, fs, path::Path};

use syn::{
    Attribute, Expr, Item, Macro, Token, UseTree, parse_quote,
    punctuated::Punctuated,
    visit::{self, Visit},
};

/// A path's segments, such as `["crate", "store", "Store"]`.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Crate {
    /// By their path from the crate's root.
    pub modules: BTreeMap<Segments, Module>,
}

#[derive(Default)]
pub struct Module {
    /// What each imported name stands for.
    pub imports: BTreeMap<String, Segments>,
    pub paths: Vec<Segments>,
}

impl Crate {
    pub fn read(root: &Path) -> Self {
        let mut code = Self::default();
        code.add(&[], &parse(root), root.parent().unwrap());
        code
    }

    /// A crate made of these files, of which the first is its root.
    pub fn of(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self::read(&folder.path().join(files[0].0))
    }

    fn add(&mut self, path: &[String], items: &[Item], folder: &Path) {
        let mut module = Module::default();
        for item in items {
            match item {
                Item::Mod(child) if is_test(&child.attrs) => {}
                Item::Mod(child) => {
                    let name = child.ident.to_string();
                    let items = match &child.content {
                        Some((_, items)) => items.clone(),
                        None => parse(&folder.join(&name).with_extension("rs")),
                    };
                    let folder = folder.join(&name);
                    self.add(&[path, &[name]].concat(), &items, &folder);
                }
                item => module.visit_item(item),
            }
        }
        self.modules.insert(path.to_vec(), module);
    }
}

impl Module {
    fn import(&mut self, tree: &UseTree, prefix: &[String]) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        let (alias, mut path) = match tree {
            UseTree::Path(step) => return self.import(&step.tree, &with(&step.ident)),
            UseTree::Group(all) => return all.items.iter().for_each(|it| self.import(it, prefix)),
            UseTree::Glob(_) => return self.paths.push(prefix.to_vec()),
            UseTree::Name(it) => (None, with(&it.ident)),
            UseTree::Rename(it) => (Some(it.rename.to_string()), with(&it.ident)),
        };
        path.pop_if(|last| last == "self");
        self.imports.insert(alias.or(path.last().cloned()).unwrap(), path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for Module {
    fn visit_use_tree(&mut self, tree: &UseTree) {
        self.import(tree, &[]);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// Reads the macros that take expressions, such as `format!`.
    fn visit_macro(&mut self, call: &Macro) {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        arguments.iter().flatten().for_each(|argument| self.visit_expr(argument));
    }
}

fn parse(file: &Path) -> Vec<Item> {
    syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap().items
}

fn is_test(attributes: &[Attribute]) -> bool {
    attributes.contains(&parse_quote!(#[cfg(test)]))
}
