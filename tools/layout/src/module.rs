//! What one source file defines, imports and names.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use syn::{ItemUse, UseTree};

/// The parts of a path.
pub type Name = Vec<String>;

const DEFINING: [&str; 8] = ["const", "enum", "fn", "macro_rules", "static", "struct", "trait", "type"];

#[derive(Default)]
pub struct Module {
    /// A name within a macro's call counts too, since the macro may define it.
    pub items: BTreeSet<String>,
    pub imports: BTreeMap<String, Name>,
    pub paths: BTreeSet<Name>,
    children: Vec<String>,
}

pub fn read_tree(file: &Path, name: Name, modules: &mut BTreeMap<Name, Module>) -> Result<(), Box<dyn Error>> {
    let text = std::fs::read_to_string(file).map_err(|error| format!("{}: {error}", file.display()))?;
    let mut module = Module::default();
    // Tests may use anything.
    module.scan(text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default().parse()?, true)?;
    let is_in_own_folder = file.ends_with("mod.rs") || file.ends_with("lib.rs");
    let folder = if is_in_own_folder { file.with_file_name("") } else { file.with_extension("") };
    for child in &module.children {
        let file = Some(folder.join(format!("{child}.rs"))).filter(|file| file.exists());
        let name = [name.as_slice(), std::slice::from_ref(child)].concat();
        read_tree(&file.unwrap_or(folder.join(child).join("mod.rs")), name, modules)?;
    }
    modules.insert(name, module);
    Ok(())
}

impl Module {
    fn scan(&mut self, tokens: TokenStream, is_top: bool) -> syn::Result<()> {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let word = |place: usize| match tokens.get(place) {
            Some(TokenTree::Group(_)) | None => String::new(),
            Some(token) => token.to_string(),
        };
        let mut place = 0;
        while let Some(token) = tokens.get(place) {
            match token {
                TokenTree::Group(group) => {
                    if is_top && place > 0 && word(place - 1) == "!" {
                        self.items.extend(group.stream().into_iter().map(|token| token.to_string()));
                    }
                    self.scan(group.stream(), false)?;
                }
                TokenTree::Ident(_) if word(place) == "use" && word(place + 1) != "<" => {
                    let end = (place..tokens.len()).find(|place| word(*place) == ";").unwrap_or(place);
                    self.import(&syn::parse2::<ItemUse>(tokens[place..=end].iter().cloned().collect())?.tree, &[]);
                    place = end;
                }
                TokenTree::Ident(_) if word(place) == "mod" && word(place + 2) == ";" => {
                    let mut attributes =
                        tokens[..place].iter().rev().step_by(2).take_while(|it| it.to_string().starts_with('['));
                    let is_test = attributes.any(|it| it.to_string().replace(' ', "") == "[cfg(test)]");
                    self.children.extend((!is_test).then(|| word(place + 1)));
                    place += 1;
                }
                TokenTree::Ident(_) if DEFINING.contains(&word(place).as_str()) && word(place + 1) != "fn" => {
                    place += if word(place + 1) == "!" { 2 } else { usize::from(!word(place + 1).is_empty()) };
                    self.items.extend(is_top.then(|| word(place)));
                }
                TokenTree::Ident(_) => {
                    let is_member = place > 0 && word(place - 1) == "." && (place < 2 || word(place - 2) != ".");
                    let mut path = vec![word(place)];
                    while word(place + 1) == ":" && word(place + 2) == ":" {
                        place += 3;
                        path.push(word(place));
                    }
                    // A lone word in lower case is a variable or a field, unless it is called.
                    let is_called =
                        matches!(tokens.get(place + 1), Some(TokenTree::Group(_))) || word(place + 1) == "!";
                    let is_item = path.len() > 1 || is_called || path[0].starts_with(char::is_uppercase);
                    self.paths.extend((is_item && !is_member).then_some(path));
                }
                _ => {}
            }
            place += 1;
        }
        Ok(())
    }

    fn import(&mut self, tree: &UseTree, before: &[String]) {
        let path_to = |last: &syn::Ident| -> Name {
            before.iter().cloned().chain((last != "self" || before.is_empty()).then(|| last.to_string())).collect()
        };
        match tree {
            UseTree::Path(part) => self.import(&part.tree, &path_to(&part.ident)),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.import(tree, before)),
            UseTree::Name(name) => {
                let path = path_to(&name.ident);
                self.imports.extend(path.last().cloned().zip(Some(path)));
            }
            UseTree::Rename(renamed) => drop(self.imports.insert(renamed.rename.to_string(), path_to(&renamed.ident))),
            UseTree::Glob(_) => {}
        }
    }
}
