//! A result in a few words, for the top of the page.

use mstx_analysis::timeline::shorten;

/// How good or bad a [`Card`]'s news is.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the names say it")]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Danger,
}

/// A question, its answer, and a line of evidence. They may hold users' text.
#[derive(Debug, serde::Serialize)]
pub struct Card {
    label: &'static str,
    value: String,
    text: String,
    tone: Tone,
}

impl Card {
    pub(crate) fn new(
        label: &'static str,
        value: impl Into<String>,
        text: impl Into<String>,
        tone: Tone,
    ) -> Self {
        Self { label, value: value.into(), text: text.into(), tone }
    }
}

/// The page, unlike a terminal, can count on having a µ.
pub(crate) fn card_duration(nanoseconds: u64) -> String {
    crate::wording::duration(nanoseconds).replace("us", "µs")
}

pub(crate) fn card_name(name: &str) -> String {
    if name.is_empty() { "(empty)".to_owned() } else { shorten(name).into_owned() }
}
