//! A condition on one argument.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use crate::{Arguments, Value};

/// Each operator, and the orders that satisfy it. One that starts another comes after it.
const OPERATORS: [(&str, &[Option<Ordering>]); 6] = [
    ("!=", &[Some(Less), Some(Greater), None]),
    ("<=", &[Some(Less), Some(Equal)]),
    (">=", &[Some(Greater), Some(Equal)]),
    ("=", &[Some(Equal)]),
    ("<", &[Some(Less)]),
    (">", &[Some(Greater)]),
];

/// An event must have an argument with some name, and perhaps a value that compares in some way with an operand.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    name: String,
    comparison: Option<(&'static [Option<Ordering>], Operand)>,
}

/// What the user wrote, as each type that it can be.
#[derive(Clone, Debug, PartialEq)]
struct Operand {
    text: String,
    integer: Option<i128>,
    float: Option<f64>,
    boolean: Option<bool>,
}

impl Operand {
    fn new(text: &str) -> Self {
        let float = text.parse().ok().filter(|float: &f64| !float.is_nan());
        let boolean = text.to_ascii_lowercase().parse().ok();
        Self { text: text.to_owned(), integer: text.parse().ok(), float, boolean }
    }

    fn order_of(&self, value: Value<'_>) -> Option<Ordering> {
        match (value, self.integer) {
            (Value::Signed(value), Some(integer)) => Some(i128::from(value).cmp(&integer)),
            (Value::Unsigned(value), Some(integer)) => Some(i128::from(value).cmp(&integer)),
            (Value::Text(text), _) if text == self.text => Some(Equal),
            (Value::Text(_), _) => None,
            (Value::Boolean(value), _) if self.boolean.is_some() => Some(Some(value).cmp(&self.boolean)),
            (Value::Float(value), _) if value.is_nan() => {
                self.text.eq_ignore_ascii_case("nan").then_some(Equal)
            }
            _ => value.number()?.partial_cmp(&self.float?),
        }
    }
}

impl Condition {
    /// Reads `NAME`, or `NAME`, an operator and a value. The error is a remedy.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let split = text.char_indices().find_map(|(at, _)| {
            let (operator, orders) = OPERATORS.into_iter().find(|it| text[at..].starts_with(it.0))?;
            Some((&text[..at], operator, orders, Operand::new(&text[at + operator.len()..])))
        });
        match split {
            None if !text.is_empty() => Ok(Self { name: text.to_owned(), comparison: None }),
            None | Some(("", ..)) => Err("start with an argument's name, as in batch=32"),
            Some((_, operator, _, Operand { float: None, .. })) if operator.starts_with(['<', '>']) => {
                Err("only numbers have an order, as in batch>=32")
            }
            Some((name, _, orders, operand)) => {
                Ok(Self { name: name.to_owned(), comparison: Some((orders, operand)) })
            }
        }
    }

    pub(super) fn holds(&self, arguments: &Arguments) -> bool {
        arguments.get(&self.name).is_some_and(|value| {
            self.comparison.as_ref().is_none_or(|(orders, operand)| orders.contains(&operand.order_of(value)))
        })
    }
}
