// The ranges that nothing ended: where the job is, or was when it died.

import { footnote, section } from "../dom.js";
import { plural } from "../format.js";
import { Table } from "../table.js";

export function openSection({ open, totals }, timeline) {
  if (!open) return null;
  const table = new Table(open, { onChoose: (row) => timeline.reveal(row) });
  const omitted = totals.unfinished_ranges - open.rows.length;
  const note = footnote(omitted > 0 && `Left out: ${plural(omitted, "range")}. mstx report --view open has them all.`);
  const lead = "Ranges that nothing ended, the newest first. They are in no statistic.";
  return section({ id: "open", title: "Open ranges", lead }, table.node, note);
}
