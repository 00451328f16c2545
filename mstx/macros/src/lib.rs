//! The `instrument` attribute. Use it through the `mstx` crate, which documents it.
//!
//! It only wraps a body, and never looks inside, so it needs no parser and no dependency.

mod options;
mod tokens;

use proc_macro::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};

use tokens::{block, code, find_outside_generics, is, refill, without_impl};

// Rustdoc appends this comment to the one on the re-export.
/// The crate must be known by the name `mstx` where the attribute is used.
#[proc_macro_attribute]
pub fn instrument(arguments: TokenStream, item: TokenStream) -> TokenStream {
    instrument_function(arguments, item.clone()).unwrap_or_else(|problem| {
        let problem = TokenTree::from(Literal::string(problem)).into();
        [code("::core::compile_error!"), enclose(Delimiter::Brace, problem), item].into_iter().collect()
    })
}

fn instrument_function(arguments: TokenStream, item: TokenStream) -> Result<TokenStream, &'static str> {
    const NOT_A_FUNCTION: &str = "`mstx::instrument` applies only to a function with a body";
    let mut tokens: Vec<TokenTree> = item.into_iter().collect();
    let body = tokens.pop().and_then(block).ok_or(NOT_A_FUNCTION)?;
    let (qualifiers, signature) =
        tokens.split_at(tokens.iter().position(|token| is(token, "fn")).ok_or(NOT_A_FUNCTION)?);
    let has = |word| qualifiers.iter().any(|token| is(token, word));
    if has("const") {
        return Err("`mstx::instrument` cannot time a `const fn`: remove `const` or the attribute");
    }
    let is_list =
        |token: &_| matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::Parenthesis);
    let [TokenTree::Group(parameters), rest @ ..] = &signature[find_outside_generics(signature, is_list)..]
    else {
        return Err(NOT_A_FUNCTION);
    };
    let arguments = options::range_arguments(arguments, parameters)?;
    let body = if has("async") {
        let output = rest.split(|token| is(token, "where")).next().and_then(|arrow| arrow.get(2..));
        in_task("async move", &body, &arguments, output.unwrap_or_default())
    } else {
        in_returned_future(&body, &arguments).unwrap_or_else(|| {
            wrap(&body, |statements| guard("range", &arguments).chain(statements).collect())
        })
    };
    tokens.push(body.into());
    Ok(tokens.into_iter().collect())
}

/// Instruments the future of a body that is just `async move { ... }`, bare or in `Box::pin` as
/// `async-trait` writes it. Timing such a body would time only the making of the future.
fn in_returned_future(body: &Group, arguments: &TokenStream) -> Option<Group> {
    let mut tokens: Vec<TokenTree> = body.stream().into_iter().collect();
    let Some(TokenTree::Group(last)) = tokens.pop() else { return None };
    let head: String = tokens.iter().map(TokenTree::to_string).collect();
    let last = match head.as_str() {
        "async" => in_task("async", &last, arguments, &[]),
        "asyncmove" => in_task("async move", &last, arguments, &[]),
        "Box::pin" | "::std::boxed::Box::pin" => in_returned_future(&last, arguments)?,
        _ => return None,
    };
    tokens.push(last.into());
    Some(refill(body, tokens))
}

/// Moves an async body into a block with this `head` that is a task, and starts the range there. `output` is its
/// type, if known.
fn in_task(head: &str, body: &Group, arguments: &TokenStream, output: &[TokenTree]) -> Group {
    wrap(body, |statements| {
        let mut inner: TokenStream = guard("owned_range", arguments).collect();
        // The first `return` gives a block its type, which `?` and coercions need.
        if !matches!(output, [] | [TokenTree::Punct(_)]) {
            inner.extend([code("::mstx::__returns!"), enclose(Delimiter::Brace, without_impl(output))]);
        }
        inner.extend(statements);
        let future = code(head).into_iter().chain([refill(body, inner).into()]).collect();
        [code("::mstx::TaskExt::in_task"), enclose(Delimiter::Parenthesis, future), code(".await")]
            .into_iter()
            .collect()
    })
}

/// Replaces what follows the block's inner attributes.
fn wrap(body: &Group, replace: impl FnOnce(Vec<TokenTree>) -> TokenStream) -> Group {
    let mut tokens: Vec<TokenTree> = body.stream().into_iter().collect();
    let inner_attributes = tokens.chunks_exact(3).take_while(|it| is(&it[0], "#") && is(&it[1], "!")).count();
    let statements = tokens.split_off(3 * inner_attributes);
    refill(body, tokens.into_iter().chain(replace(statements)))
}

/// `let _range = ::mstx::<start>!(<arguments>);`
fn guard(start: &str, arguments: &TokenStream) -> impl Iterator<Item = TokenTree> {
    let name = TokenTree::from(Ident::new("_range", Span::mixed_site())).into();
    let arguments = enclose(Delimiter::Parenthesis, arguments.clone());
    [code("let"), name, code(&format!("= ::mstx::{start}!")), arguments, code(";")].into_iter().flatten()
}

fn enclose(delimiter: Delimiter, tokens: TokenStream) -> TokenStream {
    TokenTree::from(Group::new(delimiter, tokens)).into()
}
