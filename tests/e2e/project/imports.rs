//! Reads the import graph of `src`. Unit tests are excluded, since they may depend on any module.

use std::{collections::BTreeMap, fs};

use syn::{ItemMod, ItemUse, UseTree, Visibility, visit::Visit};

use crate::support::get_repository_path;

/// A module or item, as path segments from the crate root.
pub(crate) type ItemPath = Vec<String>;

#[derive(Default)]
struct Module {
    source: String,
    /// The paths that the module imports or names, as written.
    paths: Vec<ItemPath>,
    /// Those of `paths` that it re-exports.
    exports: Vec<ItemPath>,
    /// Its public items, which a glob re-export of it provides.
    declared_names: Vec<String>,
}

impl Module {
    fn add_use_tree(&mut self, mut prefix: ItemPath, tree: &UseTree, is_export: bool) {
        match tree {
            UseTree::Path(path) => {
                prefix.push(path.ident.to_string());
                return self.add_use_tree(prefix, &path.tree, is_export);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use_tree(prefix.clone(), tree, is_export));
            }
            UseTree::Name(name) => prefix.push(name.ident.to_string()),
            UseTree::Rename(rename) => prefix.push(rename.ident.to_string()),
            UseTree::Glob(_) => prefix.push("*".into()),
        }
        self.exports.extend(is_export.then(|| prefix.clone()));
        self.paths.push(prefix);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use_tree(Vec::new(), &item.tree, !matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }

    /// Skips inline modules, which are unit tests.
    fn visit_item_mod(&mut self, _: &ItemMod) {}
}

pub(crate) struct SourceTree(BTreeMap<ItemPath, Module>);

impl SourceTree {
    pub(crate) fn read() -> Self {
        let root = get_repository_path("src");
        let declaration = regex::Regex::new(r"(?m)^pub\S* (?:async |const )*(?:\w+ )?(\w+)").unwrap();
        let mut modules = BTreeMap::new();
        for file in ignore::Walk::new(&root).map(|entry| entry.unwrap().into_path()) {
            let Some(name) = file.strip_prefix(&root).unwrap().to_str().unwrap().strip_suffix(".rs") else { continue };
            let path: ItemPath = name.trim_end_matches("/mod").split('/').map(Into::into).collect();
            if name == "lib" || name == "main" || path.iter().any(|segment| segment == "tests") {
                continue;
            }
            let text = fs::read_to_string(&file).unwrap();
            let mut module = Module::default();
            module.visit_file(&syn::parse_file(&text).unwrap());
            module.source = text.split("#[cfg(test)]\nmod tests {").next().unwrap().into();
            module.declared_names = declaration.captures_iter(&text).map(|found| found[1].into()).collect();
            modules.insert(path, module);
        }
        Self(modules)
    }

    pub(crate) fn modules(&self) -> impl Iterator<Item = &ItemPath> {
        self.0.keys()
    }

    pub(crate) fn iter_sources(&self) -> impl Iterator<Item = (&ItemPath, &str)> {
        self.0.iter().map(|(path, module)| (path, module.source.as_str()))
    }

    /// Returns the module that defines `path`, as written in the module `from`, following re-exports.
    fn resolve_path(&self, from: &[String], path: &[String]) -> ItemPath {
        let Some((name, rest)) = path.split_first() else { return from.to_vec() };
        let child = [from, std::slice::from_ref(name)].concat();
        match name.as_str() {
            "crate" => self.resolve_path(&[], rest),
            "self" => self.resolve_path(from, rest),
            "super" => self.resolve_path(&from[..from.len() - 1], rest),
            _ if self.0.contains_key(&child) => self.resolve_path(&child, rest),
            _ => self.resolve_export(from, name).unwrap_or_else(|| from.to_vec()),
        }
    }

    fn resolve_export(&self, module: &[String], name: &String) -> Option<ItemPath> {
        self.0.get(module)?.exports.iter().find_map(|export| {
            let (last, parent) = export.split_last()?;
            if parent.is_empty() || (last != name && last != "*") {
                return None;
            }
            let parent = Some(self.resolve_path(module, parent)).filter(|parent| parent != module)?;
            let source = self.resolve_path(&parent, std::slice::from_ref(name));
            (last == name || self.0[&source].declared_names.contains(name)).then_some(source)
        })
    }

    /// Finds each pair of sibling modules of which the first, or a module inside it, depends on the second or a
    /// module inside it. Each pair has one example.
    pub(crate) fn find_sibling_dependencies(&self) -> BTreeMap<(ItemPath, ItemPath), String> {
        let mut dependencies = BTreeMap::new();
        for (from, module) in &self.0 {
            for path in &module.paths {
                let to = self.resolve_path(from, path);
                if let Some(depth) = from.iter().zip(&to).position(|(a, b)| a != b) {
                    let example = format!("{} imports {}", from.join("::"), path.join("::"));
                    dependencies.entry((from[..=depth].to_vec(), to[..=depth].to_vec())).or_insert(example);
                }
            }
        }
        dependencies
    }
}
