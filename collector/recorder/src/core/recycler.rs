//! A current value that threads share without a lock, and whose memory is used again once the last lets go.
//!
//! It is an `Arc` that can be replaced while others read it. That needs a count that is safe to touch at any
//! time, so nodes are never freed. `tests/recycler.rs` checks this file with loom.

use std::cell::UnsafeCell;
use std::ops::Deref;
use std::ptr::{self, null_mut};

use super::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use super::atomic::{AtomicPtr, AtomicUsize};

/// In `Node::users`. 0 there means that one thread is retiring or filling the node.
const FREE: usize = usize::MAX;

pub trait Recyclable: Sync + 'static {
    /// Frees what it can, since the last user has gone.
    fn retire(&mut self);
    /// It has been put in the node of `retired`.
    fn succeed(&mut self, retired: Self);
}

pub struct Node<T> {
    users: AtomicUsize,
    /// Its users are not counted, so using it writes no shared cache line.
    is_permanent: bool,
    next: AtomicPtr<Node<T>>,
    value: UnsafeCell<T>,
}

impl<T: Recyclable> Node<T> {
    fn at(pointer: *const Self) -> Option<&'static Self> {
        // SAFETY: nodes are published whole, and never freed.
        unsafe { pointer.as_ref() }
    }

    fn share(&'static self) -> Option<Shared<T>> {
        // Failing acquires too, so that the next look at the current node is not out of date.
        let add = |users| (1..FREE).contains(&users).then(|| users + 1);
        (self.is_permanent || self.users.fetch_update(Acquire, Acquire, add).is_ok()).then(|| Shared(self))
    }
}

/// Keeps a value from being retired. `Option<Shared>` is `None` when all zeros.
#[repr(transparent)]
pub struct Shared<T: Recyclable>(&'static Node<T>);

// SAFETY: a value is changed only while it has no user, and is otherwise only shared.
unsafe impl<T: Recyclable + Send> Send for Shared<T> {}

impl<T: Recyclable> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: a value is changed only while it has no user.
        unsafe { &*self.0.value.get() }
    }
}

impl<T: Recyclable> Drop for Shared<T> {
    fn drop(&mut self) {
        if !self.0.is_permanent && self.0.users.fetch_sub(1, AcqRel) == 1 {
            // SAFETY: this was the last user, and nobody can become one at 0.
            unsafe { &mut *self.0.value.get() }.retire();
            self.0.users.store(FREE, Release);
        }
    }
}

/// Both pointers start as null.
pub struct Recycler<T> {
    /// It counts as a user.
    pub current: AtomicPtr<Node<T>>,
    pub first: AtomicPtr<Node<T>>,
}

fn address<T: Recyclable>(shared: Option<&Shared<T>>) -> *mut Node<T> {
    shared.map_or(null_mut(), |shared| ptr::from_ref(shared.0).cast_mut())
}

impl<T: Recyclable> Recycler<T> {
    pub fn get(&self) -> Option<Shared<T>> {
        loop {
            // The node may have been retired, or even used again, since the load.
            let shared = Node::at(self.current.load(Acquire))?.share();
            if shared.is_some() && self.is_current(shared.as_ref()) {
                return shared;
            }
        }
    }

    #[inline(always)]
    pub fn is_current(&self, shared: Option<&Shared<T>>) -> bool {
        self.current.load(Relaxed) == address(shared)
    }

    /// Makes `new` current if `old` is.
    pub fn replace(&self, old: Option<&Shared<T>>, new: Option<&Shared<T>>) -> bool {
        let user = new.and_then(|new| new.0.share());
        let is_replaced = self.current.compare_exchange(address(old), address(new), AcqRel, Acquire).is_ok();
        if is_replaced {
            std::mem::forget(user);
            drop(old.map(|old| Shared(old.0)));
        }
        is_replaced
    }

    /// Gives a value a node, without making it current.
    pub fn insert(&self, value: T, is_permanent: bool) -> Shared<T> {
        let claim =
            |node: &&Node<T>| !is_permanent && node.users.compare_exchange(FREE, 0, Acquire, Relaxed).is_ok();
        let next = |node: &&'static Node<T>| Node::at(node.next.load(Acquire));
        if let Some(node) = std::iter::successors(Node::at(self.first.load(Acquire)), next).find(claim) {
            // SAFETY: it is claimed, and has no user.
            let place = unsafe { &mut *node.value.get() };
            let retired = std::mem::replace(place, value);
            place.succeed(retired);
            node.users.store(1, Release);
            return Shared(node);
        }
        let (users, next) = (AtomicUsize::new(1), AtomicPtr::new(null_mut()));
        let node: &Node<T> = Box::leak(Box::new(Node { users, is_permanent, next, value: value.into() }));
        let _ = self.first.fetch_update(AcqRel, Acquire, |first| {
            node.next.store(first, Relaxed);
            Some(ptr::from_ref(node).cast_mut())
        });
        Shared(node)
    }
}
