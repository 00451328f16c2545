// The ranges that nothing ended: where the job is, or was when it died.

import { footnote, section } from "../dom.js";
import { formatDuration, formatInstant, formatProcess, plural } from "../format.js";
import { Table, nameColumn, numberColumn, textColumn } from "../table.js";

const FATES = { vanished: "left no exit record", running: "was still running", exited: "exited normally" };

export const formatFate = (range) => `${formatProcess(range)} ${FATES[range.fate]}`;

export function openSection({ open, totals }, timeline) {
  if (!open) return null;
  const columns = [
    nameColumn("Name", "name"),
    textColumn("Domain", (row) => row.domain),
    textColumn("Process", formatFate),
    textColumn("Thread", (row) => `${row.thread_name} (${row.tid})`),
    numberColumn("Started", "start_ns", (ns) => formatInstant(ns, ns / 1000)),
    numberColumn("Open for", "age_ns", formatDuration),
  ];
  const table = new Table(columns, open, { onChoose: (row) => timeline.reveal(row) });
  const omitted = totals.unfinished_ranges - open.length;
  const note = footnote(omitted > 0 && `Left out: ${plural(omitted, "range")}. mstx report --view open has them all.`);
  const lead = "Ranges that nothing ended, the newest first. They are in no statistic.";
  return section({ id: "open", title: "Open ranges", lead }, table.node, note);
}
