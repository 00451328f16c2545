//! The call tree, as the flame graph reads it.

use mstx_analysis::Tree;
use mstx_reader::Job;
use serde_json::{Value, json};

use crate::budget::ByteBudget;
use crate::table::pack_row;

const MAX_NODES: usize = 6000;
const MAX_DEPTH: u32 = 64;

pub(crate) fn pack(job: &Job, tree: &Tree) -> Value {
    // Cutting the list short would drop wide paths and keep narrow ones, so the whole tree shrinks until it fits.
    let (mut limit, columns) = (MAX_NODES, mstx_views::tree::columns(tree.total_ns()));
    let nodes = loop {
        let rows: Vec<_> = tree.heaviest(limit).into_iter().filter(|row| row.depth < MAX_DEPTH).collect();
        let nodes =
            { ByteBudget::FLAME }.take(rows.iter().map(|row| pack_row(job, &columns, row, json!({}))));
        if nodes.len() == rows.len() {
            break nodes;
        }
        limit /= 2;
    };
    json!({"total_ns": tree.total_ns(), "omitted": tree.rows().len() - nodes.len(), "nodes": nodes})
}
