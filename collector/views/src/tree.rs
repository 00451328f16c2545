//! The call tree.

use std::io;

use mstx_analysis::{Tree, TreeRow};
use mstx_reader::Job;

use crate::Unit::{Count, Domain, Duration, Number, Text};
use crate::request::Document;
use crate::wording::{count, only_if, percent, plural};
use crate::{Columns, Format, Note, Printer, Provenance, Report, Request, Unit, View};

pub(crate) const VIEW: View = View { name: "tree", about: "The call tree, with total and self time", read };

/// Deeper rows give their depth as a number.
const MAX_INDENT: u32 = 20;

fn read(mut request: Request<'_>) -> Document<'_> {
    let walk = request.input.walk;
    let grouped = (request.format == Format::Table).then(|| request.group_names(&walk)).flatten();
    let tree = Tree::new(&walk, &request.naming);
    let remarks = grouped.into_iter().chain(tree.notes(walk.job));
    (Provenance::new(&request.input, &tree.outcome, remarks), Box::new(tree))
}

pub(crate) fn indented(depth: u32, name: &str) -> String {
    let indent = "  ".repeat(depth.min(MAX_INDENT) as usize);
    indent + &only_if(depth > MAX_INDENT, format!("[{depth}] ")) + &Unit::name(name)
}

/// The table of paths, whose top rows take `whole_ns` together.
pub fn columns<'a>(whole_ns: u64) -> Columns<'a, TreeRow<'a>> {
    Columns::<TreeRow<'a>>::new()
        .display("Range", Text, |row| indented(row.depth, row.name))
        .column("depth", "", Number, |row| row.depth)
        .in_terminal_if(false)
        .column("domain", "Domain", Domain, |row| row.domain)
        .column("name", "", Unit::Name, |row| row.name)
        .in_terminal_if(false)
        .column("count", "Count", Count, |row| row.count)
        .column("total_ns", "Total", Duration, |row| row.total_ns)
        .display("Share", Number, move |row| percent(row.total_ns, whole_ns))
        .column("self_ns", "Self", Duration, |row| row.self_ns)
        .display("Mean", Duration, |row| row.total_ns / row.count.max(1))
}

impl Report for Tree {
    fn write(&self, out: &mut Printer<'_>) -> io::Result<()> {
        match out.format {
            Format::Table => {
                out.excerpt(&columns(self.total_ns()), self.rows().len(), self.heaviest(out.top))
            }
            _ => out.data("tree", &columns(0), self.rows()),
        }
    }

    fn notes(&self, _: &Job) -> Vec<Note> {
        let (ranges, depth) = self.too_deep();
        let (some, depth) = (plural(ranges, "range"), count(depth.into()));
        let text = format!("{some} nested more than {depth} deep are shown as self time at that depth");
        only_if(ranges > 0, vec![Note::info("deep_ranges", text)])
    }
}
