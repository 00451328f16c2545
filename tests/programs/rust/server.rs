//! A tokio server on loopback, and eight clients of it. `server native` uses the attribute, and `server tracing`
//! the layer. A request is `parse`, then `db` and `cache` at once, then `render`; it spawns an `audit`. The `db` of
//! one request is slow.

use std::io::{Read, Write};
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;
use std::{env, future, net, thread};

use mstx::TaskExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::sleep;
use tracing::{Instrument, info_span};
use tracing_subscriber::prelude::*;

const SLOW_REQUEST: u8 = 37;

fn work() {
    thread::sleep(Duration::from_micros(200));
}

async fn query(id: u8) {
    sleep(Duration::from_millis(if id == SLOW_REQUEST { 1000 } else { 20 })).await;
}

/// As `join!` does, it drops each future once that is done.
async fn join(left: impl Future<Output = ()> + Send, right: impl Future<Output = ()> + Send) {
    let mut running: Vec<Pin<Box<dyn Future<Output = ()> + Send>>> = vec![Box::pin(left), Box::pin(right)];
    future::poll_fn(|context| {
        running.retain_mut(|future| future.as_mut().poll(context).is_pending());
        if running.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

#[mstx::instrument(name = "db", skip())]
async fn db(id: u8) {
    query(id).await;
}

#[mstx::instrument(name = "audit", skip())]
async fn audit(id: u8) {}

#[mstx::instrument(name = "request", skip())]
async fn native(id: u8) {
    {
        let _parse = mstx::range!(args: { id }, "parse");
        work();
    }
    let audit = tokio::spawn(audit(id).in_task());
    join(db(id), sleep(Duration::from_millis(5)).in_range("cache")).await;
    audit.await.unwrap();
    let _render = mstx::range!(args: { id }, "render");
    work();
}

async fn traced(id: u8) {
    let request = async {
        info_span!("parse", id).in_scope(work);
        let audit = tokio::spawn(async {}.instrument(info_span!("audit", id)));
        let cache = sleep(Duration::from_millis(5)).instrument(info_span!("cache"));
        join(query(id).instrument(info_span!("db", id)), cache).await;
        audit.await.unwrap();
        let _render = mstx::range!(args: { id }, "render");
        work();
    };
    request.instrument(info_span!("request", id)).await;
}

fn main() {
    let is_traced = env::args().nth(1).unwrap() == "tracing";
    tracing_subscriber::registry().with(mstx::Layer::new()).init();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(3).enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(async move {
        while let Ok((mut connection, _)) = listener.accept().await {
            tokio::spawn(async move {
                while let Ok(id) = connection.read_u8().await {
                    if is_traced {
                        traced(id).await
                    } else {
                        native(id).await
                    }
                    connection.write_u8(id).await.unwrap();
                }
            });
        }
    });
    thread::scope(|scope| {
        for client in 0..8 {
            scope.spawn(move || {
                let mut connection = net::TcpStream::connect(address).unwrap();
                for id in 10 * client..10 * client + 10 {
                    connection.write_all(&[id]).unwrap();
                    connection.read_exact(&mut [0]).unwrap();
                }
            });
        }
    });
}
