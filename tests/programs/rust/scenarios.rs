//! Runs the scenario that its first argument names. tests/languages/test_rust.py says what a tool must see.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{CString, c_void};
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::{env, future, panic, thread};

use mstx::{
    Domain, Heap, Permissions, Region, Stream, Task, TaskExt, VirtualRange, args, mark, owned_range, range,
};
use tracing_subscriber::prelude::*;

static NET: Domain = Domain::new("net");
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it passes everything to the system allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn messages() {
    let (step, nul) = (3, "a\0b");
    mark!("literal");
    mark!("step {step} of {}", 10);
    mark!("captured {step}");
    mark!("{{braces}}");
    mark!("literal\0nul");
    mark!("{nul}");
    mark!();
    mark!(stream: Stream(0x51), "streamed");
    mark!(domain: NET, stream: 0x52 as *mut c_void, "both {}", step,);
    mark!(domain: &Domain::named(format!("net{step}")), "named");
    mstx::mark("{str}");
    mstx::mark(c"c string");
    mstx::mark("long".repeat(1000));
}

fn ranges() {
    {
        let _outer = range!("outer");
        let _inner = range!(domain: NET, stream: Stream(0x53), "inner {}", 1);
    }
    let crossing = owned_range!("crossing");
    thread::spawn(move || crossing.end()).join().unwrap();
    let id = NET.range("by id").into_owned().into_id();
    mark!("still open");
    NET.end_range(id);
    let unwound = panic::catch_unwind(|| {
        let _range = range!("unwound");
        panic::resume_unwind(Box::new(()));
    });
    assert!(unwound.is_err());
}

fn laziness() {
    let mut evaluated = 0;
    let mut count = || {
        evaluated += 1;
        Stream::HOST
    };
    mark!(stream: count(), "{:?}", count().0);
    range!("{:?}", count().0).end();
    println!("evaluated {evaluated}, attached {}, tool {:#x}", mstx::is_attached(), mstx::tool_id());
}

fn allocations() {
    let longest = "x".repeat(511);
    let heap = NET.heap(VirtualRange::new(0x1000, 0x100));
    mstx::is_attached();
    let before = ALLOCATIONS.load(Relaxed);
    mark!("literal");
    mark!(domain: NET, "{longest}");
    mstx::range(&longest).end();
    range!(args: { longest, bytes = 511 }, "with").end_with(&args! { done = true });
    assert!(poll(pin!(future::ready(()).in_range("future"))).is_ready());
    drop(heap.region(VirtualRange::new(0x1000, 8)));
    println!("allocations {}", ALLOCATIONS.load(Relaxed) - before);
}

fn memory() {
    let span = |address, size| VirtualRange::new(address, size).on_device(3);
    let heap = NET.heap(span(0x1000, 0x1000));
    let one = heap.region(span(0x1000, 0x10));
    one.set_permissions(Permissions::READ | Permissions::SHARED);
    thread::scope(|scope| drop(scope.spawn(|| drop(one))));
    let batch = heap.regions([span(0x1100, 0x20), span(0x1200, 0x30)]);
    batch.set_permissions(Permissions::NONE);
    drop(batch);
    drop(heap.regions([]));
    heap.region(span(0x1300, 0x40)).leak();
    heap.free(0x1300);
    drop(heap);
    drop(Region::new(VirtualRange::new(0x9000, 1)));
}

struct Parser<T>(T);

impl<T> Parser<T> {
    #[mstx::instrument]
    fn parse(&self, text: &str) -> Result<u32, std::num::ParseIntError> {
        #![allow(clippy::needless_question_mark)]
        Ok(text.parse()?)
    }
}

async fn yield_once() {
    let mut polls = [Poll::Pending, Poll::Ready(())].into_iter();
    future::poll_fn(|_| polls.next().unwrap()).await;
}

#[mstx::instrument(domain: NET, "fetch {url} {}", url.len())]
async fn fetch(url: &str) -> usize {
    yield_once().await;
    url.len()
}

#[mstx::instrument]
fn boxed() -> Pin<Box<dyn Future<Output = ()> + Send>> {
    Box::pin(async move { yield_once().await })
}

fn poll<T>(future: Pin<&mut (impl Future<Output = T> + Send)>) -> Poll<T> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

fn attribute() {
    assert_eq!(Parser(0_u8).parse("7"), Ok(7));
    assert!(Parser("").parse("x").is_err());
    let (mut fetching, mut cancelled) = (pin!(fetch("a.b")), boxed());
    mark!("made");
    assert!(poll(fetching.as_mut()).is_pending() && poll(Pin::new(&mut cancelled)).is_pending());
    mark!("suspended");
    assert_eq!(thread::scope(|scope| scope.spawn(|| poll(fetching)).join().unwrap()), Poll::Ready(3));
    drop(cancelled);
}

fn values() {
    let (rows, phase) = (3_usize, "decode");
    mark!(domain: NET, args: { rows, "a.b" = -1_i8, phase = phase.to_uppercase() }, "marked {rows}");
    range!(args: { rate = 0.5, rows }, "ranged").end_with(&args! { rows = u64::MAX, hit = true });
    NET.counter("loss", 0.25_f32);
    Parser(()).log_in("ann", [1, 2], "secret", (0, 0));
    quiet("secret");
}

impl<T> Parser<T> {
    #[mstx::instrument(name = "log {in}", skip(self, _password), domain: NET, args: { admin = user.len() < 2 })]
    fn log_in<F: std::fmt::Debug>(&self, mut user: &str, roles: F, _password: &str, (_, _): (u8, u8)) {
        user = user.trim();
        assert_eq!(user, "ann");
    }
}

#[mstx::instrument(skip_all, name = "quiet")]
fn quiet(_password: &str) {}

/// Its `return`, its `?` and its last expression all need the declared type.
#[mstx::instrument(name = "typed")]
async fn typed<T>(
    text: &str,
    item: T,
) -> Result<(Box<dyn Send>, impl Iterator<Item = T>), Box<dyn std::error::Error + Send + Sync>>
where
    T: Send,
{
    if text.is_empty() {
        return Err("empty".into());
    }
    Ok((Box::new(text.parse::<u8>()?), std::iter::once(item)))
}

struct MarksItsDrop;

impl Drop for MarksItsDrop {
    fn drop(&mut self) {
        range!("dropped").end();
    }
}

fn tasks() {
    let outer = range!("outer");
    let suspended = || async {
        let _guard = MarksItsDrop;
        yield_once().await;
    };
    let (mut finished, mut cancelled) =
        (pin!(suspended().in_range("finished")), Box::pin(suspended().in_range("cancelled")));
    assert!(poll(finished.as_mut()).is_pending() && poll(cancelled.as_mut()).is_pending());
    assert!(matches!(poll(pin!(typed("7", ()))), Poll::Ready(Ok(_))));
    drop(cancelled);
    thread::scope(|scope| assert!(scope.spawn(|| poll(finished.as_mut())).join().unwrap().is_ready()));
    let (_inner, task) = (range!("inner"), Task::under(outer.id()));
    let _entered = task.enter();
    range!("by id").end();
}

fn span_tree() {
    let layers = mstx::Layer::new()
        .with_domain(NET.clone())
        .with_filter(tracing_subscriber::filter::filter_fn(|it| it.name() == "twice"));
    let _subscriber = tracing_subscriber::registry().with(mstx::Layer::new()).with(layers).set_default();
    let root = tracing::info_span!("root", rows = tracing::field::Empty, path = ?["a"], text = "b");
    let entered = root.enter();
    let crossing = tracing::info_span!("crossing").entered();
    tracing::info_span!(parent: None, "orphan");
    tracing::info_span!(parent: &root, "explicit");
    drop(entered);
    range!("in crossing").end();
    drop(crossing);
    range!("outside").end();
    tracing::info_span!("twice").in_scope(|| ());
    (1..4).for_each(|rows| _ = root.record("rows", rows));
}

fn spans(layer: mstx::Layer) {
    let _subscriber = tracing_subscriber::registry().with(layer).set_default();
    let (first, second) = (tracing::info_span!("first", shard = 3), tracing::info_span!("second"));
    let (in_first, in_second) = (first.enter(), second.enter());
    tracing::info!(rows = 2, file = "a b", "parsed {}", 1);
    drop((in_first, in_second));
    first.in_scope(|| tracing::info_span!("fresh").in_scope(|| ()));
}

fn pausing() {
    let open = range!("open");
    mstx::pause();
    mark!("paused");
    open.end();
    mstx::resume();
    mark!("resumed");
}

fn late_attach() {
    let early = range!(domain: NET, "early");
    let heap = Heap::new(VirtualRange::new(0x1000, 0x100));
    let region = heap.region(VirtualRange::new(0x1000, 1));
    mstx_sys::client::attach(&CString::new(env::args().nth(2).unwrap()).unwrap()).unwrap();
    drop((early, region));
    NET.mark("late");
    heap.region(VirtualRange::new(0x1008, 2)).leak();
}

fn main() {
    for scenario in env::args().nth(1).unwrap().split(',') {
        match scenario {
            "messages" => messages(),
            "ranges" => ranges(),
            "laziness" => laziness(),
            "allocations" => allocations(),
            "memory" => memory(),
            "attribute" => attribute(),
            "values" => values(),
            "tasks" => tasks(),
            "span-tree" => span_tree(),
            "layer" => spans(mstx::Layer::new()),
            "layer-fields" => spans(mstx::Layer::new().with_span_fields().with_domain(NET.clone())),
            "pausing" => pausing(),
            "late-attach" => late_attach(),
            unknown => panic!("no scenario {unknown}"),
        }
    }
}
