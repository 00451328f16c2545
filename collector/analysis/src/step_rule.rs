//! What a step is, for every report and export.

/// `#` stands for a number. The last is a common word, so it counts only where there is no other.
const CONVENTIONS: [&str; 4] = ["ProfilerStep#", "step #", "step start", "step"];
/// What may follow a name that the user gave.
const NUMBERINGS: [&str; 5] = ["", "#", " #", "_#", "-#"];

/// Which events are steps. The default is the frameworks' conventions: ranges named `ProfilerStep#N`, `step N`,
/// `step start` or `step`.
#[derive(Clone, Debug, Default)]
pub struct StepRule {
    name: Option<String>,
}

/// One way of marking steps. A process's steps are of one kind, since others would count them again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StepKind {
    /// An index into `CONVENTIONS`.
    Convention(u8),
    NamedRange,
    /// Each ends one step and starts the next.
    NamedMark,
}

impl StepKind {
    /// A process's kind is the one that starts first, unless this one comes after a weak one.
    pub fn replaces(self, earlier: Self) -> bool {
        earlier.is_weak() && !self.is_weak()
    }

    fn is_weak(self) -> bool {
        self == Self::NamedMark || self == Self::Convention(CONVENTIONS.len() as u8 - 1)
    }
}

/// What a name says about the step that bears it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StepName {
    /// The kind of a range with this name.
    pub kind: StepKind,
    pub number: Option<u64>,
}

impl StepName {
    /// Whether marks with this name separate steps.
    pub fn applies_to_marks(self) -> bool {
        self.kind == StepKind::NamedRange
    }
}

impl StepRule {
    /// Ranges with this name or, in a process that has none, the stretches between marks with it. A number may
    /// follow the name, and `#` in it stands for one.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: Some(name.into()) }
    }

    /// The name that it was given, if any.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Whether a range with this name can be a step.
    pub fn matches(&self, text: &str) -> bool {
        self.read(text).is_some()
    }

    pub(crate) fn read(&self, text: &str) -> Option<StepName> {
        let Some(name) = &self.name else {
            return (0..).zip(CONVENTIONS).find_map(|(index, pattern)| match strip(pattern, text)? {
                ("", number) => Some(StepName { kind: StepKind::Convention(index), number }),
                _ => None,
            });
        };
        let (rest, inner) = text.strip_prefix(name).map(|rest| (rest, None)).or_else(|| strip(name, text))?;
        // `layer1` is not the start of `layer12`.
        let is_digit = |letter: char| letter.is_ascii_digit();
        if name.ends_with(is_digit) && rest.starts_with(is_digit) {
            return None;
        }
        NUMBERINGS.iter().find_map(|numbering| match strip(numbering, rest)? {
            ("", number) => Some(StepName { kind: StepKind::NamedRange, number: number.or(inner) }),
            _ => None,
        })
    }

    /// One name for all steps of a kind.
    pub(crate) fn title(&self, kind: StepKind) -> &str {
        match kind {
            StepKind::Convention(index) => CONVENTIONS[usize::from(index)],
            StepKind::NamedRange | StepKind::NamedMark => self.name().unwrap_or_default(),
        }
    }
}

/// What follows `pattern` at the start of `text`, and the last number in it. A `#` fits `7`, `#7`, and the bare
/// `#` of a grouped name.
fn strip<'a>(pattern: &str, text: &'a str) -> Option<(&'a str, Option<u64>)> {
    let mut literals = pattern.split('#');
    let (mut rest, mut number) = (text.strip_prefix(literals.next()?)?, None);
    for literal in literals {
        let digits = rest.strip_prefix('#').unwrap_or(rest);
        let after = digits.trim_start_matches(|letter: char| letter.is_ascii_digit());
        if after.len() == rest.len() {
            return None;
        }
        number = digits[..digits.len() - after.len()].parse().ok();
        rest = after.strip_prefix(literal)?;
    }
    Some((rest, number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_matched_whole_and_give_their_numbers() {
        let number = |rule: &StepRule, text| rule.read(text).map(|name| name.number);
        let usual = StepRule::default();
        assert_eq!(number(&usual, "ProfilerStep#12"), Some(Some(12)));
        assert_eq!(number(&usual, "step 7"), Some(Some(7)));
        assert_eq!(number(&usual, "step start"), Some(None));
        assert_eq!(number(&usual, "step"), Some(None));
        for other in ["steps", "step ", "step 7 load", "optimizer.step", "step N", ""] {
            assert!(!usual.matches(other), "{other}");
        }
        assert_eq!(number(&StepRule::named("iter"), "iter_3"), Some(Some(3)));
        assert_eq!(number(&StepRule::named("epoch # batch #"), "epoch 1 batch 20"), Some(Some(20)));
        assert!(!StepRule::named("iter").matches("iterate"));
        assert!(!StepRule::named("layer1").matches("layer12"));
        assert!(!StepRule::named("iter").matches("step 1"));
    }
}
