//! The `instrument` attribute. Use it through the `mstx` crate, which documents it.
//!
//! It only puts one statement at the top of a body, so it needs no parser and no dependency.

use proc_macro::{Delimiter, Group, Ident, Literal, Punct, Spacing, Span, TokenStream, TokenTree};

// Rustdoc appends this comment to the one on the re-export.
/// The crate must be known by the name `mstx` where the attribute is used.
#[proc_macro_attribute]
pub fn instrument(arguments: TokenStream, item: TokenStream) -> TokenStream {
    instrument_function(arguments, item.clone())
        .unwrap_or_else(|problem| compile_error(problem).into_iter().chain(item).collect())
}

fn instrument_function(arguments: TokenStream, item: TokenStream) -> Result<TokenStream, &'static str> {
    const NOT_A_FUNCTION: &str = "`mstx::instrument` applies only to a function with a body";
    let mut tokens: Vec<TokenTree> = item.into_iter().collect();
    let body = tokens.pop().and_then(block).ok_or(NOT_A_FUNCTION)?;
    let qualifiers = &tokens[..tokens.iter().position(|token| is(token, "fn")).ok_or(NOT_A_FUNCTION)?];
    let has = |word| qualifiers.iter().any(|token| is(token, word));
    if has("const") {
        return Err("`mstx::instrument` cannot time a `const fn`: remove `const` or the attribute");
    }
    let body = if has("async") {
        with_guard(&body, "owned_range", arguments)
    } else {
        in_returned_future(&body, &arguments).unwrap_or_else(|| with_guard(&body, "range", arguments))
    };
    tokens.push(body.into());
    Ok(tokens.into_iter().collect())
}

/// A `{ ... }`, which `macro_rules!` hands over inside an invisible group.
fn block(token: TokenTree) -> Option<Group> {
    let TokenTree::Group(group) = token else { return None };
    match group.delimiter() {
        Delimiter::Brace => Some(group),
        Delimiter::None => group.stream().into_iter().last().and_then(block),
        _ => None,
    }
}

/// Instruments the future of a body that is just `async move { ... }`, bare or in `Box::pin` as
/// `async-trait` writes it. Timing such a body would time only the making of the future.
fn in_returned_future(body: &Group, arguments: &TokenStream) -> Option<Group> {
    let mut tokens: Vec<TokenTree> = body.stream().into_iter().collect();
    let Some(TokenTree::Group(last)) = tokens.pop() else { return None };
    let head: String = tokens.iter().map(TokenTree::to_string).collect();
    let last = match head.as_str() {
        "async" | "asyncmove" => with_guard(&last, "owned_range", arguments.clone()),
        "Box::pin" | "::std::boxed::Box::pin" => in_returned_future(&last, arguments)?,
        _ => return None,
    };
    tokens.push(last.into());
    Some(refill(body, tokens))
}

/// Adds `let _range = ::mstx::<start>!(<arguments>);` after the block's inner attributes.
fn with_guard(body: &Group, start: &str, arguments: TokenStream) -> Group {
    let mut tokens: Vec<TokenTree> = body.stream().into_iter().collect();
    let inner_attributes = tokens.chunks_exact(3).take_while(|it| is(&it[0], "#") && is(&it[1], "!")).count();
    let mut statement = vec![
        word("let"),
        Ident::new("_range", Span::mixed_site()).into(),
        Punct::new('=', Spacing::Alone).into(),
    ];
    statement.extend(macro_call("mstx", start, arguments));
    tokens.splice(3 * inner_attributes..3 * inner_attributes, statement);
    refill(body, tokens)
}

fn refill(group: &Group, tokens: Vec<TokenTree>) -> Group {
    let mut filled = Group::new(group.delimiter(), tokens.into_iter().collect());
    filled.set_span(group.span());
    filled
}

fn compile_error(problem: &str) -> Vec<TokenTree> {
    macro_call("core", "compile_error", TokenTree::from(Literal::string(problem)).into())
}

/// `::<library>::<name>!(<arguments>);`
fn macro_call(library: &str, name: &str, arguments: TokenStream) -> Vec<TokenTree> {
    let mut tokens = Vec::new();
    for segment in [library, name] {
        tokens.extend([Spacing::Joint, Spacing::Alone].map(|spacing| Punct::new(':', spacing).into()));
        tokens.push(word(segment));
    }
    tokens.push(Punct::new('!', Spacing::Alone).into());
    tokens.push(Group::new(Delimiter::Parenthesis, arguments).into());
    tokens.push(Punct::new(';', Spacing::Alone).into());
    tokens
}

fn word(text: &str) -> TokenTree {
    Ident::new(text, Span::call_site()).into()
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}
