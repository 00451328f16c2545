//! What a bar of one event has besides its title and its times.

use mstx_reader::{Arguments, Task, ThreadId};

use super::{Title, shorten};

/// Once an event's arguments take this much, the others are left out.
const MAX_ARGUMENT_BYTES: usize = 500;

/// An event's task and arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Details {
    /// Its task's id, and the thread that it began on.
    pub task: Option<(u64, ThreadId)>,
    /// In a task, the range that it is in.
    pub parent: Option<Title>,
    /// How many of its arguments are left out.
    pub omitted_arguments: usize,
    /// Names and values in turn, each before a NUL.
    arguments: Box<str>,
}

impl Details {
    /// `None` if it has neither.
    #[inline(always)]
    pub(super) fn of(
        thread: ThreadId,
        task: Option<Task>,
        parent: Option<&Title>,
        arguments: &Arguments,
    ) -> Option<Box<Self>> {
        (task.is_some() || !arguments.is_empty())
            .then(|| Box::new(Self::new(task.map(|task| (task.id, thread)), parent.cloned(), arguments)))
    }

    fn new(task: Option<(u64, ThreadId)>, parent: Option<Title>, all: &Arguments) -> Self {
        let (mut arguments, mut omitted_arguments) = (String::new(), 0);
        for (name, value) in all.iter() {
            if arguments.len() >= MAX_ARGUMENT_BYTES {
                omitted_arguments += 1;
                continue;
            }
            for text in [name, &value.to_string()] {
                arguments.extend([&shorten(text).replace('\0', "\u{fffd}"), "\0"]);
            }
        }
        Self { task, parent, omitted_arguments, arguments: arguments.into() }
    }

    /// The names and values of its arguments, in turn.
    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.arguments.split_terminator('\0')
    }
}
