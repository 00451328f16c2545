//! The call tree.

use std::io::{self, Write};

use mstx_analysis::Tree;
use mstx_analysis::wording::{count, duration, percent};
use serde::Serialize;

use super::Request;
use crate::answer::{Answer, Rows, list_named, write_rest};
use crate::sheet::Sheet;
use crate::table::Column::{Number, Text};
use crate::table::{Table, domain_cell, name_cell};

/// Deeper rows give their depth as a number.
const MAX_INDENT: u32 = 20;

pub(super) fn print(mut request: Request) -> anyhow::Result<()> {
    let grouping = request.group_names();
    let tree = Tree::new(&request.reading.walk(), &request.naming);
    request.layout.print(&request.reading, &tree.outcome, &tree, grouping.into_iter().chain(tree.note()))
}

impl Answer for Tree {
    fn json(&self) -> impl Serialize {
        list_named("tree", Rows(|| self.rows()))
    }

    fn write_csv(&self, output: &mut dyn Write) -> io::Result<()> {
        let mut sheet = Sheet::new(output, "depth,domain,name,count,total_ns,self_ns")?;
        self.rows().try_for_each(|row| {
            sheet.row(&[&row.depth, &row.domain, &row.name, &row.count, &row.total_ns, &row.self_ns])
        })
    }

    fn write_table(&self, top: usize, output: &mut dyn Write) -> io::Result<()> {
        let numbers = ["Count", "Total", "Share", "Self", "Mean"].map(Number);
        let mut table = Table::new(&[&[Text("Range"), Text("Domain")], &numbers[..]].concat());
        let whole = self.total_ns();
        for row in self.heaviest(top) {
            let indent = "  ".repeat(row.depth.min(MAX_INDENT) as usize);
            let depth = if row.depth > MAX_INDENT { format!("[{}] ", row.depth) } else { String::new() };
            table.row([
                format!("{indent}{depth}{}", name_cell(row.name)),
                domain_cell(row.domain),
                count(row.count),
                duration(row.total_ns),
                percent(row.total_ns, whole),
                duration(row.self_ns),
                duration(row.total_ns / row.count.max(1)),
            ]);
        }
        table.write(output)?;
        write_rest(self.rows().len(), top, output)
    }
}
