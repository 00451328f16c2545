//! The attribute's arguments: those of `range!`, and `name`, `skip` and `skip_all` as `tracing` spells them.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

use crate::tokens::{code, is, split_commas};

/// What to pass to `range!`, for a function with these `parameters`.
pub fn range_arguments(arguments: TokenStream, parameters: &Group) -> Result<TokenStream, &'static str> {
    let [mut options, mut values, mut message] = <[TokenStream; 3]>::default();
    let mut rest: &[TokenTree] = &arguments.into_iter().collect::<Vec<_>>();
    while let Some(option) = split_commas(rest).first() {
        match (option[0].to_string().as_str(), &option[1..]) {
            ("domain" | "stream", [colon, ..]) if is(colon, ":") => {
                options.extend(option.iter().cloned().chain(code(",")));
            }
            ("args", [_, TokenTree::Group(given)]) => {
                let given: Vec<_> = given.stream().into_iter().collect();
                values.extend(split_commas(&given).iter().flat_map(|it| it.iter().cloned().chain(code(","))));
            }
            ("name", [equals, name @ ..]) if is(equals, "=") => {
                // Only a plain literal can be passed with no copy.
                let is_plain =
                    matches!(name, [TokenTree::Literal(text)] if !text.to_string().contains(['{', '}']));
                message = code(if is_plain { "" } else { "\"{}\"," })
                    .into_iter()
                    .chain(name.iter().cloned())
                    .collect();
            }
            ("skip", [TokenTree::Group(skipped)]) => values.extend(all_but(skipped, parameters)?),
            ("skip_all", []) => {}
            _ if !message.is_empty() => {
                return Err("`mstx::instrument` takes a `name` or a message, not both");
            }
            _ => {
                message = rest.iter().cloned().collect();
                break;
            }
        }
        rest = rest.get(option.len() + 1..).unwrap_or_default();
    }
    if !values.is_empty() {
        options.extend(code("args:"));
        options.extend([TokenTree::from(Group::new(Delimiter::Brace, values))].into_iter().chain(code(",")));
    }
    Ok(options.into_iter().chain(message).collect())
}

/// `name = ::mstx::__parameter!(name),` for each parameter that has a plain name and is not `skipped`.
fn all_but(skipped: &Group, parameters: &Group) -> Result<TokenStream, &'static str> {
    let tokens: Vec<_> = parameters.stream().into_iter().collect();
    let mut names: Vec<&TokenTree> = split_commas(&tokens)
        .into_iter()
        .filter_map(|parameter| {
            let colon = parameter.iter().position(|token| is(token, ":"))?;
            let name = parameter[..colon].last().filter(|name| matches!(name, TokenTree::Ident(_)))?;
            let is_path = matches!(&parameter[colon], TokenTree::Punct(it) if it.spacing() == proc_macro::Spacing::Joint)
                && parameter.get(colon + 1).is_some_and(|next| is(next, ":"));
            (!is_path && !is(name, "_") && !is(name, "self")).then_some(name)
        })
        .collect();
    for name in skipped.stream().into_iter().filter(|token| !is(token, ",") && !is(token, "self")) {
        // A misspelt name would record what was meant to be kept out.
        let at = names.iter().position(|known| is(known, &name.to_string()));
        names.remove(at.ok_or("`skip` names something that is not a parameter")?);
    }
    let entry = |name: &TokenTree| {
        let value = TokenTree::from(Group::new(Delimiter::Parenthesis, name.clone().into()));
        [name.clone().into(), code("= ::mstx::__parameter!"), value.into(), code(",")]
    };
    Ok(names.into_iter().flat_map(entry).collect())
}
