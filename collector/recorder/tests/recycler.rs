//! Checks with loom that a session is never retired or replaced under a thread that uses it.

use std::ptr::null_mut;

use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::sync::atomic::{self, AtomicPtr};

#[path = "../src/core/recycler.rs"]
mod recycler;

use recycler::{Recyclable, Recycler};

/// Loom fails the test if two threads reach the cell without being ordered. 0 is retired.
struct Session(Box<UnsafeCell<u32>>);

// SAFETY: the point of the test; loom checks each access.
unsafe impl Sync for Session {}

impl Session {
    fn number(&self) -> u32 {
        // SAFETY: as above.
        self.0.with(|number| unsafe { *number })
    }

    fn set(&self, value: u32) {
        // SAFETY: as above.
        self.0.with_mut(|number| unsafe { *number = value });
    }
}

impl Recyclable for Session {
    fn retire(&mut self) {
        assert_ne!(self.number(), 0, "retired twice");
        self.set(0);
    }

    /// Like a control page, the new value goes to the old one's address.
    fn succeed(&mut self, retired: Self) {
        assert_eq!(retired.number(), 0, "replaced while in use");
        retired.set(self.number());
        *self = retired;
    }
}

#[test]
fn a_value_is_retired_only_after_its_last_use_and_its_node_is_used_again() {
    loom::model(|| {
        let recycler =
            Arc::new(Recycler { current: AtomicPtr::new(null_mut()), first: AtomicPtr::new(null_mut()) });
        let insert = |number| recycler.insert(Session(Box::new(UnsafeCell::new(number))), false);
        let first = insert(1);
        let first_address = std::ptr::from_ref::<Session>(&first);
        assert!(recycler.replace(None, Some(&first)));

        let shared = recycler.clone();
        let caller = loom::thread::spawn(move || shared.get().map(|session| session.number()));
        assert!(recycler.replace(Some(&first), None));
        drop(first);
        let second = insert(2);
        assert!(recycler.replace(None, Some(&second)));
        assert_ne!(caller.join().unwrap(), Some(0));

        let third = insert(3);
        assert!([&second, &third].iter().any(|session| std::ptr::eq::<Session>(&***session, first_address)));
        assert_eq!((second.number(), third.number()), (2, 3));
    });
}
