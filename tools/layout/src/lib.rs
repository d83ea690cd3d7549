//! Finds which file of a crate uses which, so that tests can hold the crates to their layout.
//!
//! A file uses another if its code names an item that the other defines, through any number of `use`s. Declaring a module or
//! passing an item on is no use of it.

mod module;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::Path;

use crate::module::{Module, Name};

/// Each file's module, such as `offers::codes`, with those that it uses.
pub struct Uses(pub BTreeMap<String, BTreeSet<String>>);

impl Uses {
    /// `source` is a crate's `src`.
    pub fn read(source: &Path) -> Result<Self, Box<dyn Error>> {
        let mut modules = BTreeMap::new();
        module::read_tree(&source.join("lib.rs"), Vec::new(), &mut modules)?;
        let used_by = |(name, module): (&Name, &Module)| {
            let used = module.paths.iter().filter_map(|path| definer(&modules, name, path)).filter(|used| used != name);
            (name.join("::"), used.map(|used| used.join("::")).collect())
        };
        Ok(Self(modules.iter().map(used_by).collect()))
    }

    /// Each use by which a file reaches itself again.
    pub fn in_circles(&self) -> Vec<String> {
        self.listed(|user, used| self.reached_from(used).contains(user))
    }

    /// Each use of a folder that comes later. The files outside these folders come before them all.
    pub fn running_back_up(&self, folders: &[&str]) -> Vec<String> {
        let place = |module: &str| folders.iter().position(|folder| module.split("::").next() == Some(folder));
        self.listed(|user, used| place(used) > place(user))
    }

    pub fn listed(&self, is_listed: impl Fn(&str, &str) -> bool) -> Vec<String> {
        let all = self.0.iter().flat_map(|(user, used)| used.iter().map(move |used| (user, used)));
        all.filter(|(user, used)| is_listed(user, used)).map(|(user, used)| format!("{user} uses {used}")).collect()
    }

    fn reached_from<'a>(&'a self, start: &'a str) -> BTreeSet<&'a str> {
        let (mut reached, mut next) = (BTreeSet::new(), vec![start]);
        while let Some(module) = next.pop() {
            if reached.insert(module) {
                next.extend(self.0[module].iter().map(String::as_str));
            }
        }
        reached
    }
}

/// The module that defines what the path names, if that is in this crate and is no module.
fn definer(modules: &BTreeMap<Name, Module>, from: &Name, path: &[String]) -> Option<Name> {
    let ((first, rest), module) = (path.split_first()?, modules.get(from)?);
    let child = [from.as_slice(), std::slice::from_ref(first)].concat();
    match first.as_str() {
        "crate" => definer(modules, &Vec::new(), rest),
        "self" => definer(modules, from, rest),
        "super" => definer(modules, &from.split_last()?.1.to_vec(), rest),
        // A function may have the name of a module.
        _ if modules.contains_key(&child) && !rest.is_empty() => definer(modules, &child, rest),
        _ => match module.imports.get(first) {
            Some(import) if import[0] == *first && !modules.contains_key(&child) => None,
            Some(import) => definer(modules, from, &[import, rest].concat()),
            None => module.items.contains(first).then(|| from.clone()),
        },
    }
}
