//! The little that the attribute needs to know of Rust's grammar.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// The tokens of a text of ours.
pub fn code(text: &str) -> TokenStream {
    text.parse().unwrap_or_default()
}

pub fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

/// A `{ ... }`, which `macro_rules!` hands over inside an invisible group.
pub fn block(token: TokenTree) -> Option<Group> {
    let TokenTree::Group(group) = token else { return None };
    match group.delimiter() {
        Delimiter::Brace => Some(group),
        Delimiter::None => group.stream().into_iter().last().and_then(block),
        _ => None,
    }
}

pub fn refill(group: &Group, tokens: impl IntoIterator<Item = TokenTree>) -> Group {
    let mut filled = Group::new(group.delimiter(), tokens.into_iter().collect());
    filled.set_span(group.span());
    filled
}

/// Where the first token outside `<...>` is that `is_wanted`, or else an unmatched `>`, or else the end.
pub fn find_outside_generics(tokens: &[TokenTree], is_wanted: impl Fn(&TokenTree) -> bool) -> usize {
    let mut depth = 0;
    let ends_search = |(at, token): (usize, &TokenTree)| {
        let is_arrow = at > 0 && is(&tokens[at - 1], "-");
        depth += i32::from(is(token, "<")) - i32::from(is(token, ">") && !is_arrow);
        depth < 0 || (depth == 0 && is_wanted(token))
    };
    tokens.iter().enumerate().position(ends_search).unwrap_or(tokens.len())
}

/// The items of a list, none of which is empty. Only an item with no `=` is taken to hold generic arguments.
pub fn split_commas(mut tokens: &[TokenTree]) -> Vec<&[TokenTree]> {
    let mut items = Vec::new();
    while !tokens.is_empty() {
        let stop = find_outside_generics(tokens, |token| is(token, ",") || is(token, "="));
        let end = (stop..tokens.len()).find(|&at| is(&tokens[at], ",")).unwrap_or(tokens.len());
        items.extend((end > 0).then(|| &tokens[..end]));
        tokens = tokens.get(end + 1..).unwrap_or_default();
    }
    items
}

/// The type with `_` for each `impl Trait`, which a `let` cannot name.
pub fn without_impl(mut tokens: &[TokenTree]) -> TokenStream {
    let mut erased = TokenStream::new();
    while let [first, rest @ ..] = tokens {
        tokens = rest;
        match first {
            TokenTree::Group(group) => {
                let inner = without_impl(&group.stream().into_iter().collect::<Vec<_>>());
                erased.extend([TokenTree::from(refill(group, inner))]);
            }
            _ if is(first, "impl") => {
                erased.extend(code("_"));
                tokens = &rest[find_outside_generics(rest, |token| is(token, ",") || is(token, ";"))..];
            }
            _ => erased.extend([first.clone()]),
        }
    }
    erased
}
