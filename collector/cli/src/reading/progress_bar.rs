//! Shows long work in a terminal.

use std::cell::Cell;
use std::io::IsTerminal;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use mstx_reader::Progress;

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);

/// A thread that draws on standard error until the sender is dropped.
pub struct ProgressBar(Cell<Option<(mpsc::Sender<()>, JoinHandle<()>)>>);

impl ProgressBar {
    pub fn start(progress: &Arc<Progress>) -> Self {
        let spawn = || {
            let (progress, (sender, ended)) = (Arc::clone(progress), mpsc::channel());
            Some((sender, std::thread::Builder::new().spawn(move || draw(&progress, &ended)).ok()?))
        };
        Self(Cell::new(std::io::stderr().is_terminal().then(spawn).flatten()))
    }

    /// Returns once the bar is erased.
    pub fn end(&self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        self.end();
    }
}

fn draw(progress: &Progress, ended: &mpsc::Receiver<()>) {
    let goes_on = |wait| ended.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout);
    if !goes_on(PATIENCE) {
        return;
    }
    let style = indicatif::ProgressStyle::with_template("Reading [{bar:40}] {percent:>3}%  {elapsed}");
    let Ok(style) = style else { return };
    let bar = indicatif::ProgressBar::new(1).with_style(style.progress_chars("=> "));
    while goes_on(REFRESH) {
        bar.set_length(progress.total.load(Relaxed).max(1));
        bar.set_position(progress.done.load(Relaxed));
    }
    bar.finish_and_clear();
}
