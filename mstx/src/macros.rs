//! The macros, which evaluate nothing unless a tool is attached.

/// Records an instant.
///
/// The arguments are an optional `domain:`, an optional `stream:`, optional [`args:`](crate::args!),
/// then those of `format!`. None is evaluated unless a tool is attached. With no message, the enclosing
/// function's path is used.
///
/// ```
/// # let (step, stream) = (3, mstx::Stream::HOST);
/// static TRAIN: mstx::Domain = mstx::Domain::new("train");
///
/// mstx::mark!("started");
/// mstx::mark!("step {step} of {}", 10);
/// mstx::mark!(domain: TRAIN, stream: stream, "launched");
/// mstx::mark!(args: { step, phase = "decode" }, "evicted");
/// ```
#[macro_export]
macro_rules! mark {
    ($($arguments:tt)*) => { $crate::__event!(mark () $($arguments)*) };
}

/// Starts a [`Range`](crate::Range), which ends when dropped. The arguments are those of [`mark!`].
///
/// ```
/// for step in 0..3 {
///     let _step = mstx::range!("step {step}");
/// }
/// ```
#[macro_export]
macro_rules! range {
    ($($arguments:tt)*) => { $crate::__event!(range ($crate::Range::default()) $($arguments)*) };
}

/// Starts an [`OwnedRange`](crate::OwnedRange), which any thread may end. The arguments are those of
/// [`mark!`].
#[macro_export]
macro_rules! owned_range {
    ($($arguments:tt)*) => {{
        // The statement drops the temporaries, none of which may live across an `.await`.
        let range = $crate::range!($($arguments)*).into_owned();
        range
    }};
}

/// An array of [`Argument`](crate::Argument)s, whose values are [`ToValue`](crate::ToValue).
///
/// A name is an identifier or a string literal. An identifier alone is also the value.
///
/// ```
/// let (range, rows) = (mstx::range!("query"), 3);
/// range.end_with(&mstx::args! { rows, "cache.hit" = false });
/// ```
#[macro_export]
macro_rules! args {
    ($($name:tt $(= $value:expr)?),* $(,)?) => { [$($crate::__argument!($name $(= $value)?)),*] };
}

/// One entry of `args!`.
#[doc(hidden)]
#[macro_export]
macro_rules! __argument {
    ($name:ident) => {
        $crate::__argument!($name = $name)
    };
    ($name:ident = $value:expr) => {
        $crate::__argument!((::core::stringify!($name)) = $value)
    };
    ($name:tt = $value:expr) => {
        $crate::Argument::new($name.as_bytes(), $crate::ToValue::to_value(&$value))
    };
}

/// What `instrument` records of a parameter.
#[doc(hidden)]
#[macro_export]
macro_rules! __parameter {
    ($name:ident) => {{
        #[allow(unused_imports)]
        use $crate::__expansion::DebugParameter as _;
        $crate::__expansion::Parameter(&$name).recorded()
    }};
}

/// Tells the compiler the type of the enclosing async block.
#[doc(hidden)]
#[macro_export]
macro_rules! __returns {
    ($type:ty) => {
        #[allow(unreachable_code)]
        if let ::core::option::Option::Some(never) = ::core::option::Option::None::<$type> {
            return never;
        }
    };
}

/// Takes off the options, then calls a method of `Target`.
#[doc(hidden)]
#[macro_export]
macro_rules! __event {
    ($act:ident $idle:tt domain: $domain:expr $(, $($rest:tt)*)?) => {
        $crate::__event!(@stream $act $idle (::core::option::Option::Some(&$domain)) $($($rest)*)?)
    };
    ($act:ident $idle:tt $($rest:tt)*) => {
        $crate::__event!(@stream $act $idle (::core::option::Option::None) $($rest)*)
    };
    (@stream $act:ident $idle:tt $domain:tt stream: $stream:expr $(, $($rest:tt)*)?) => {
        $crate::__event!(@guard $act $idle $domain (::core::convert::Into::into($stream)) $($($rest)*)?)
    };
    (@stream $act:ident $idle:tt $domain:tt $($rest:tt)*) => {
        $crate::__event!(@guard $act $idle $domain ($crate::Stream::HOST) $($rest)*)
    };
    (@guard $act:ident ($($idle:expr)?) ($domain:expr) ($stream:expr) $($message:tt)*) => {
        if $crate::__expansion::takes_event() {
            let target = $crate::__expansion::Target::new($domain, $stream);
            $crate::__event!(@send target $act $($message)*)
        } $(else { $idle })?
    };
    (@send $target:ident $act:ident args: { $($values:tt)* } $(, $($message:tt)*)?) => {
        match $target.with(&$crate::args!($($values)*)) {
            target => $crate::__event!(@send target $act $($($message)*)?),
        }
    };
    (@send $target:ident $act:ident) => {{
        static NAME: $crate::__expansion::FunctionName = $crate::__expansion::FunctionName::new();
        $target.$act(NAME.get(|| ()))
    }};
    (@send $target:ident $act:ident $literal:literal $(,)?) => {
        match const { $crate::__expansion::plain_literal(::core::concat!($literal, "\0")) } {
            ::core::option::Option::Some(text) => $target.$act(text),
            ::core::option::Option::None => $target.$act(::core::format_args!($literal)),
        }
    };
    (@send $target:ident $act:ident $($format:tt)+) => { $target.$act(::core::format_args!($($format)+)) };
}
