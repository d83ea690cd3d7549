//! The attribute that makes a handler the one place of its route's facts. Services use it as `service_kit::route`.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Describes a route of an API. It takes all that `utoipa::path` does, and two more items, which may be left out:
///
/// - `refusals(sold_out, template_ended)`: the route's own codes, in the order in which the reference shows them.
/// - `example(id = "$TEMPLATE", query = "…", body = "…", gives = "COUPON")`: the reference's example, which a test runs.
///   `gives` names the shell variable in which other examples expect the id that this one gets.
///
/// Who may call follows from the handler's first argument, which is one of `auth`'s access types. A route that anyone may
/// call has none, and must say `security(())`, so that a forgotten permission does not compile.
///
/// The OpenAPI document gets these facts as `x-refusals`, `x-example`, `x-access` and `x-callers`.
#[proc_macro_attribute]
pub fn route(attribute: TokenStream, handler: TokenStream) -> TokenStream {
    let mut expanded =
        utoipa_attribute(attribute, &handler).unwrap_or_else(|reason| code(&format!("compile_error!({reason:?});")));
    expanded.extend(handler);
    expanded
}

fn utoipa_attribute(attribute: TokenStream, handler: &TokenStream) -> Result<TokenStream, &'static str> {
    let (mut passed_on, mut extensions, mut is_public) = (TokenStream::new(), Vec::new(), false);
    for item in split_at_commas(attribute) {
        match &item[..] {
            [name, TokenTree::Group(codes)] if name.to_string() == "refusals" => extensions.push(refusals(codes)),
            [name, TokenTree::Group(fields)] if name.to_string() == "example" => extensions.push(example(fields)?),
            _ => {
                is_public |= text(&item).replace(' ', "") == "security(())";
                passed_on.extend(item.into_iter().chain(code(",")));
            }
        }
    }
    match (access_type(handler), is_public) {
        (Some(access), false) => {
            extensions.push(extension("x-access", &format!("{:?}", access.trim_end_matches("Access").to_lowercase())));
            extensions.push(extension("x-callers", &format!("<{access} as auth::Access>::callers()")));
        }
        (None, true) => {}
        _ => return Err("a handler has either an access type as its first argument, or `security(())`"),
    }
    if !extensions.is_empty() {
        passed_on.extend(code(&format!("extensions({})", extensions.join(", "))));
    }
    let call = code("utoipa::path").into_iter().chain([Group::new(Delimiter::Parenthesis, passed_on).into()]);
    Ok(code("#").into_iter().chain([Group::new(Delimiter::Bracket, call.collect()).into()]).collect())
}

fn refusals(codes: &Group) -> String {
    let codes: Vec<String> = split_at_commas(codes.stream()).iter().map(|code| text(code)).collect();
    extension("x-refusals", &format!("{codes:?}"))
}

fn example(fields: &Group) -> Result<String, &'static str> {
    let field = |field: &Vec<TokenTree>| match &field[..] {
        [name, _, value @ ..] if ["id", "query", "body", "gives"].contains(&name.to_string().as_str()) => {
            Ok(format!("\"{name}\": {}", text(value)))
        }
        _ => Err("an example may have `id`, `query`, `body` and `gives`, each with `=` and a text"),
    };
    let fields: Vec<String> = split_at_commas(fields.stream()).iter().map(field).collect::<Result<_, _>>()?;
    Ok(extension("x-example", &format!("{{{}}}", fields.join(", "))))
}

fn extension(name: &str, json: &str) -> String {
    format!("({name:?} = json!({json}))")
}

fn access_type(handler: &TokenStream) -> Option<String> {
    let mut signature = handler.clone().into_iter().skip_while(|token| token.to_string() != "fn");
    let arguments = signature.find_map(|token| if let TokenTree::Group(group) = token { Some(group) } else { None })?;
    let first_type = split_at_commas(arguments.stream()).first()?.last()?.to_string();
    first_type.ends_with("Access").then_some(first_type)
}

fn split_at_commas(tokens: TokenStream) -> Vec<Vec<TokenTree>> {
    let tokens = Vec::from_iter(tokens);
    let parts = tokens.split(|token| matches!(token, TokenTree::Punct(mark) if *mark == ','));
    parts.filter(|part| !part.is_empty()).map(Vec::from).collect()
}

fn text(tokens: &[TokenTree]) -> String {
    TokenStream::from_iter(tokens.iter().cloned()).to_string()
}

/// `source` is made of whole tokens, so it can always be read.
fn code(source: &str) -> TokenStream {
    source.parse().unwrap_or_default()
}
