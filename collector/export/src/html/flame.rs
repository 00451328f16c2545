//! The call tree, as the flame graph reads it.

use mstx_analysis::timeline::shorten;
use mstx_analysis::{Tree, TreeRow};
use serde_json::{Value, json};

use super::allowance::Allowance;

const MAX_NODES: usize = 6000;
const MAX_DEPTH: u32 = 64;

fn pack_node(row: &TreeRow<'_>) -> Value {
    json!(TreeRow { domain: &shorten(row.domain), name: &shorten(row.name), ..*row })
}

pub(super) fn pack(tree: &Tree) -> Value {
    // Cutting the list short would drop wide paths and keep narrow ones, so the whole tree shrinks until it fits.
    let mut limit = MAX_NODES;
    let nodes = loop {
        let rows: Vec<_> = tree.heaviest(limit).into_iter().filter(|row| row.depth < MAX_DEPTH).collect();
        let nodes = { Allowance::FLAME }.take(rows.iter().map(pack_node));
        if nodes.len() == rows.len() {
            break nodes;
        }
        limit /= 2;
    };
    json!({"total_ns": tree.total_ns(), "omitted": tree.rows().len() - nodes.len(), "nodes": nodes})
}
