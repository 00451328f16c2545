//! The values of arguments and counters.

use std::borrow::Cow;
use std::fmt::Debug;

use mstx_sys::client;
pub use mstx_sys::client::{Argument, Value};

use crate::Domain;
use crate::control::takes_event;

/// What can be an argument: an integer, a float, a `bool` or a string.
pub trait ToValue {
    /// The value, which may borrow its text.
    fn to_value(&self) -> Value<'_>;
}

/// What can be a counter's value.
pub trait Number: ToValue {}

macro_rules! numbers {
    ($($wide:ty: $($type:ty),*;)*) => {$($(
        impl Number for $type {}

        impl ToValue for $type {
            #[inline(always)]
            fn to_value(&self) -> Value<'_> {
                (*self as $wide).into()
            }
        }
    )*)*};
}

numbers! {
    i64: i8, i16, i32, i64, isize;
    u64: u8, u16, u32, u64, usize;
    f64: f32, f64;
    bool: bool;
}

macro_rules! texts {
    ($($type:ty),*) => {$(
        impl ToValue for $type {
            #[inline(always)]
            fn to_value(&self) -> Value<'_> {
                self.as_bytes().into()
            }
        }
    )*};
}

texts!(str, String, Cow<'_, str>);

impl<T: ToValue + ?Sized> ToValue for &T {
    #[inline(always)]
    fn to_value(&self) -> Value<'_> {
        (**self).to_value()
    }
}

/// Gives a counter its value from now on. It does nothing under a tool other than the collector.
///
/// ```
/// mstx::counter("loss", 0.31);
/// ```
#[inline]
pub fn counter(name: &str, value: impl Number) {
    sample(None, name, value);
}

#[inline(always)]
pub(crate) fn sample(domain: Option<&Domain>, name: &str, value: impl Number) {
    if takes_event() {
        // SAFETY: the domain came from the tool.
        unsafe { client::counter(Domain::handle(domain).as_raw(), name.as_bytes(), value.to_value()) }
    }
}

/// A function's parameter. Method lookup tries the inherent `recorded` first, so only a type that is not a value
/// is formatted.
#[derive(Debug)]
pub struct Parameter<'a, T: ?Sized>(pub &'a T);

impl<'a, T: ToValue + ?Sized> Parameter<'a, T> {
    /// The parameter itself.
    pub fn recorded(&self) -> &'a T {
        self.0
    }
}

/// What [`Parameter`] falls back on.
pub trait DebugParameter {
    /// The parameter's `Debug` text.
    fn recorded(&self) -> String;
}

impl<T: Debug + ?Sized> DebugParameter for Parameter<'_, T> {
    fn recorded(&self) -> String {
        format!("{:?}", self.0)
    }
}
