//! The traffic of the launcher's network namespace.

use std::collections::BTreeMap;
use std::io;

use mstx_reader::launcher::{InterfaceSample, Missing};

use super::{Source, procfs};

const PATH: &str = "/proc/net/dev";

/// The bytes that each interface has received and sent.
type Totals = BTreeMap<String, [u64; 2]>;

#[derive(Default)]
pub struct Network {
    previous: Totals,
}

impl Network {
    /// The interfaces with traffic since the last reading.
    pub fn read(&mut self, missing: &mut Missing) -> Vec<InterfaceSample> {
        let totals = match totals() {
            Ok(totals) => totals,
            Err(error) => {
                missing.push((Source::Network.name().into(), error.to_string()));
                return Vec::new();
            }
        };
        let previous = std::mem::replace(&mut self.previous, totals);
        // A new interface may have been renamed or moved here with its totals, so it counts from now.
        let increase = |(name, now): (&String, &[u64; 2])| {
            let before = previous.get(name).filter(|&before| before != now)?;
            let [received_bytes, sent_bytes] = [0, 1].map(|at| now[at].saturating_sub(before[at]));
            Some(InterfaceSample { name: name.clone(), received_bytes, sent_bytes })
        };
        self.previous.iter().filter_map(increase).collect()
    }
}

pub fn totals() -> io::Result<Totals> {
    let bytes = std::fs::read(PATH).map_err(|error| procfs::naming(PATH, &error))?;
    let parse = |line: &str| {
        let (name, numbers) = line.rsplit_once(':')?;
        let number = |at| numbers.split_ascii_whitespace().nth(at)?.parse().ok();
        Some((name.trim().to_owned(), [number(0)?, number(8)?]))
    };
    Ok(String::from_utf8_lossy(&bytes).lines().filter_map(parse).collect())
}
