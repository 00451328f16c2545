//! The ranges that are open when a call is made. They are shared by counting references, so a name is kept
//! only while it is open or a live region points to it.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::hash::BuildHasher;
use std::rc::{Rc, Weak};

use foldhash::quality::FixedState;
use mstx_pairing::OpenList;
use mstx_reader::{Job, ThreadId, Timestamp, write_pattern};

use super::Call;
use crate::StepRule;
use crate::step_rule::StepName;

const MAX_DEPTH: usize = 64;

pub(super) struct RangeName {
    pub text: Box<str>,
    pub step: Option<StepName>,
    /// The range started with arguments that the filter asks for.
    pub has_arguments: bool,
    keys: OnceCell<Keys>,
    /// The frame made last, which the next range of this name can share if its parent is the same.
    frame: RefCell<Weak<Frame>>,
}

/// Hashes that stand for a name. No range at all has zeros.
#[derive(Clone, Copy, Default)]
pub(super) struct Keys {
    /// The same for all steps, and otherwise distinct.
    pub place: u64,
    /// The same for names that differ only in their numbers.
    pub family: u64,
}

impl RangeName {
    pub fn new(text: &str, steps: &StepRule) -> Self {
        Self {
            text: text.into(),
            step: steps.read(text),
            has_arguments: false,
            keys: OnceCell::new(),
            frame: RefCell::default(),
        }
    }

    /// The text, with a step's number as `N`.
    pub fn place(&self) -> Cow<'_, str> {
        if self.step.is_some() { self.family() } else { Cow::Borrowed(&self.text) }
    }

    /// The text, with every number as `N`.
    pub fn family(&self) -> Cow<'_, str> {
        let mut pattern = String::new();
        if write_pattern::<'N'>(&self.text, &mut pattern) {
            pattern.into()
        } else {
            Cow::Borrowed(&self.text)
        }
    }

    #[inline]
    pub fn keys(&self) -> Keys {
        *self.keys.get_or_init(|| {
            let hash = |text: Cow<'_, str>| FixedState::default().hash_one(text);
            Keys { place: hash(self.place()), family: hash(self.family()) }
        })
    }
}

pub(super) struct Frame {
    pub name: Rc<RangeName>,
    parent: Option<Rc<Frame>>,
}

impl Frame {
    fn under(parent: Option<&Rc<Self>>, name: &Rc<RangeName>) -> Rc<Self> {
        let last = name.frame.borrow().upgrade();
        let shared = last.filter(|last| last.parent.as_ref().map(Rc::as_ptr) == parent.map(Rc::as_ptr));
        shared.unwrap_or_else(|| {
            let frame = Rc::new(Self { name: name.clone(), parent: parent.cloned() });
            name.frame.replace(Rc::downgrade(&frame));
            frame
        })
    }

    /// That of a task's range. Like a thread's, a stack that gets too deep starts again at half the depth.
    pub fn in_task(parent: Option<&Rc<Self>>, name: &Rc<RangeName>) -> Rc<Self> {
        let outward = || std::iter::successors(parent, |frame| frame.parent.as_ref());
        if outward().count() < MAX_DEPTH {
            return Self::under(parent, name);
        }
        let kept: Vec<_> = outward().take(MAX_DEPTH / 2).collect();
        let parent = kept.iter().rfold(None, |parent, frame| Some(Self::under(parent.as_ref(), &frame.name)));
        Self::under(parent.as_ref(), name)
    }
}

/// When and where a call was made.
#[derive(Clone)]
pub(super) struct Site {
    pub time: Timestamp,
    pub thread: ThreadId,
    pub frame: Option<Rc<Frame>>,
}

impl Site {
    /// The innermost range.
    #[inline(always)]
    pub fn range(&self) -> Option<&RangeName> {
        self.frame.as_ref().map(|frame| &*frame.name)
    }

    #[inline(always)]
    pub fn keys(&self) -> Keys {
        self.range().map(RangeName::keys).unwrap_or_default()
    }

    /// The open ranges, innermost first.
    pub fn ranges(&self) -> impl Iterator<Item = &RangeName> {
        std::iter::successors(self.frame.as_deref(), |frame| frame.parent.as_deref())
            .map(|frame| &*frame.name)
    }

    /// The same for calls in one range whose outer ranges differ at most in their numbers.
    pub fn stack_key(&self) -> u64 {
        let mix = |key, range: &RangeName| FixedState::default().hash_one((key, range.keys().family));
        self.ranges().skip(1).fold(self.keys().place, mix)
    }

    pub fn describe(&self, job: &Job) -> Call {
        let mut stack: Vec<_> = self.ranges().map(|range| range.text.to_string()).collect();
        stack.reverse();
        Call { time_ns: self.time, tid: job.thread(self.thread).tid, range: stack.last().cloned(), stack }
    }
}

/// The open ranges that one thread started outside tasks.
#[derive(Default)]
pub(super) struct Stack {
    open: OpenList<Rc<RangeName>>,
    /// Frames by range id, made only when a call needs them. Each is the parent of the next.
    frames: Vec<(u64, Rc<Frame>)>,
    unframed: Vec<(u64, Rc<RangeName>)>,
}

impl Stack {
    #[inline(always)]
    pub fn start(&mut self, id: u64, name: Rc<RangeName>) {
        self.open.push(id, name);
    }

    #[inline(always)]
    pub fn end(&mut self, id: u64) -> Option<Rc<RangeName>> {
        while self.frames.pop_if(|frame| frame.0 >= id).is_some() {}
        if self.open.newest_id() == Some(id) { Some(self.open.pop()?.1) } else { self.open.remove(id) }
    }

    #[inline(always)]
    pub fn innermost(&mut self) -> Option<Rc<Frame>> {
        if self.open.newest_id() != self.frames.last().map(|frame| frame.0) {
            self.make_frames();
        }
        self.frames.last().map(|frame| frame.1.clone())
    }

    /// That of an open range, unless it is too far out to have one.
    pub fn frame_of(&mut self, id: u64) -> Option<Rc<Frame>> {
        self.innermost();
        self.frames.iter().rfind(|frame| frame.0 == id).map(|frame| frame.1.clone())
    }

    fn make_frames(&mut self) {
        let framed = self.frames.last().map(|frame| frame.0);
        let inner = || self.open.newest_first().map(|(id, name)| (id, name.clone()));
        self.unframed.extend(inner().take_while(|&(id, _)| Some(id) > framed).take(MAX_DEPTH + 1));
        if self.frames.len() + self.unframed.len() > MAX_DEPTH {
            // Starting again at half the depth leaves room for the next ranges.
            self.frames.clear();
            self.unframed.clear();
            self.unframed.extend(inner().take(MAX_DEPTH / 2));
        }
        while let Some((id, name)) = self.unframed.pop() {
            let frame = Frame::under(self.frames.last().map(|frame| &frame.1), &name);
            self.frames.push((id, frame));
        }
    }
}
