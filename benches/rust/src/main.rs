//! `mstx-bench SCENARIO CALLS LIBRARY`: the cost of a call from Rust, through mstx or one of its peers.

use std::ffi::{CStr, CString};

use fastrace::prelude::{LocalSpan, Span, SpanContext};
use tracing_subscriber::prelude::*;

const NAMES: usize = 200;

fn thread_ns() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// Takes what fastrace collected and writes nothing, which flatters it.
struct Discard;

impl fastrace::collector::Reporter for Discard {
    fn report(&mut self, _: Vec<fastrace::collector::SpanRecord>) {}
}

struct Bench {
    calls: usize,
    rounds: usize,
}

impl Bench {
    /// Times `round`, which goes once over the names.
    fn rounds(&self, mut round: impl FnMut()) {
        (0..self.rounds / 10).for_each(|_| round());
        let start = thread_ns();
        (self.rounds / 10..self.rounds).for_each(|_| round());
        let (calls, ns) = (self.calls, (thread_ns() - start) / (self.calls - self.calls / 10) as f64);
        println!(r#"{{"calls": {calls}, "events": {calls}, "ns": {ns:.3}}}"#);
    }

    fn each<T: Copy>(&self, names: &[T], call: impl Fn(T)) {
        self.rounds(|| names.iter().for_each(|&name| call(name)));
    }
}

fn main() {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, scenario, calls, library] = &arguments[..] else {
        panic!("usage: mstx-bench SCENARIO CALLS LIBRARY")
    };
    let (is_range, calls): (_, usize) = (scenario == "range", calls.parse().expect("a number of calls"));
    let bench = Bench { calls, rounds: calls / NAMES / if is_range { 2 } else { 1 } };
    let name = |number| {
        &*Box::leak(
            CString::new(format!("model.dec{number:05}er.layers.")).expect("no NUL").into_boxed_c_str(),
        )
    };
    let c_names: Vec<&CStr> = (0..NAMES).map(name).collect();
    let names: Vec<&str> = c_names.iter().map(|name| name.to_str().expect("ASCII")).collect();
    let through_tracing = || match is_range {
        true => bench.each(&names, |_| drop(tracing::info_span!("model.decoder.layers.mlp").entered())),
        false => bench.each(&names, |_| tracing::info!("model.decoder.layers.mlp")),
    };
    match (library.as_str(), is_range) {
        ("mstx", false) => bench.each(&c_names, mstx::mark),
        ("mstx", true) => bench.each(&c_names, |name| drop(mstx::range(name))),
        ("mstx-str", false) => bench.each(&names, mstx::mark),
        ("mstx-str", true) => bench.each(&names, |name| drop(mstx::range(name))),
        ("mstx-layer", _) => {
            tracing_subscriber::registry().with(mstx::Layer::new()).init();
            through_tracing();
        }
        ("tracing-registry", _) => {
            // With no layer at all, the registry never frees a span.
            tracing_subscriber::registry().with(tracing_subscriber::layer::Identity::new()).init();
            through_tracing();
        }
        ("tracing-chrome", _) => {
            let (layer, _flush) = tracing_chrome::ChromeLayerBuilder::new().file("chrome.json").build();
            tracing_subscriber::registry().with(layer).init();
            through_tracing();
        }
        ("fastrace", _) => {
            fastrace::set_reporter(Discard, fastrace::collector::Config::default());
            bench.rounds(|| {
                let root = Span::root("root", SpanContext::random());
                let _parent = root.set_local_parent();
                match is_range {
                    true => names.iter().for_each(|&name| drop(LocalSpan::enter_with_local_parent(name))),
                    false => names.iter().for_each(|&name| LocalSpan::add_event(fastrace::Event::new(name))),
                }
            });
            fastrace::flush();
        }
        ("tracy", false) => {
            let client = tracy_client::Client::start();
            bench.each(&names, |name| client.message(name, 0));
        }
        ("tracy", true) => {
            let client = tracy_client::Client::start();
            bench.each(&names, |name| drop(client.clone().span_alloc(Some(name), "", "", 0, 0)));
        }
        _ => panic!("unknown library {library}"),
    }
}
