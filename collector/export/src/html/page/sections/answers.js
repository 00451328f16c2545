// The cards at the top. Each answers one question, or returns nothing if the trace does not raise it.

import { element } from "../dom.js";
import { capitalise, formatBytes, formatCount, formatDuration, formatName, formatProcess, formatShare, plural } from "../format.js";
import { formatKind } from "./memory.js";
import { formatFate } from "./open.js";

const OPEN_LABELS = { vanished: "Open at the crash", running: "Open now", exited: "Never ended" };

function timeAnswer({ statistics: { busiest, self_ns: all } }) {
  if (!busiest) return null;
  const text = `${formatShare(busiest.self_ns, all)} of all self time: ${formatDuration(busiest.self_ns)} in ${plural(busiest.count, "range")}`;
  return { label: "Most time", value: formatName(busiest.name), text, target: "statistics" };
}

function stepAnswer({ steps }) {
  if (!steps) return null;
  const { slowest, slowest_outlier: outlier } = steps;
  const times = `${formatDuration(slowest.duration_ns)}; the median is ${formatDuration(steps.median_ns)}`;
  const text = outlier?.cause ? `${times}. It lost most in “${outlier.cause.name}”` : times;
  return { label: "Slowest step", value: `step ${slowest.step}`, text, tone: outlier && "warning", target: "steps" };
}

function stragglerAnswer({ ranks }) {
  // Processes with no ranks are often not meant to be alike.
  if (!ranks?.has_ranks) return null;
  const [{ straggler }, card] = [ranks, { label: "Straggler", target: "ranks" }];
  if (!straggler) return { ...card, value: "None", text: ranks.verdict, tone: "good" };
  const place = straggler.name === null ? "outside its ranges" : `in “${straggler.name}”`;
  const others = straggler.others > 0 ? `. The same goes for ${plural(straggler.others, "other")}` : "";
  return { ...card, value: formatProcess(straggler), text: `Loses ${formatDuration(straggler.excess_ns)} ${place}${others}`, tone: "warning" };
}

const inRange = ({ range }) => (range === null ? "outside any range" : `in “${range}”`);

function leakAnswer({ memory: { pools, largest_leak: leak, leaked_bytes: bytes } }) {
  if (leak) {
    const growth = leak.growth ? `, growing ${formatBytes(leak.growth.bytes_per_step)} a step` : "";
    const text = `The largest is ${inRange(leak)} on ${formatProcess(leak)}${growth}`;
    return { label: "Leaked", value: formatBytes(bytes), text, tone: "danger", target: "memory" };
  }
  const [pool] = pools.rows;
  const text = pool && `In ${pool.domain} on ${formatProcess(pool)}. No leak was found`;
  return pool && { label: "Peak memory", value: formatBytes(pool.peak_allocated_bytes), text, target: "memory" };
}

function misuseAnswer({ memory: { misuses, first_misuse: first } }) {
  if (!first) return null;
  const text = `Such as: ${formatKind(first.kind)} ${inRange(first)} on ${formatProcess(first)}`;
  return { label: "Pool misuse", value: plural(misuses, "call"), text, tone: "danger", target: "memory" };
}

function openAnswer({ open, totals: { unfinished_ranges: count } }) {
  const [range] = open ?? [];
  if (!range) return null;
  const text = `${formatFate(range)}${count > 1 ? `. ${formatCount(count)} ranges are open` : ""}`;
  const tone = range.fate === "vanished" ? "danger" : "warning";
  return { label: OPEN_LABELS[range.fate], value: formatName(range.name), text, tone, target: "open" };
}

function recordingAnswer({ totals, notes: { rows } }) {
  const warnings = rows.filter(({ severity }) => severity === "warning");
  const [target, text] = [rows.length > 0 && "notes", warnings[0] && capitalise(warnings[0].text)];
  if (totals.dropped_events > 0) return { label: "Lost", value: plural(totals.dropped_events, "event"), text, tone: "danger", target };
  if (["empty", "no_match"].includes(warnings[0]?.kind)) return { label: "Events", value: "None", text, tone: "warning", target };
  if (text) return { label: "Recording", value: plural(warnings.length, "warning"), text, tone: "warning", target };
  const remark = rows.length > 0 ? `. See ${plural(rows.length, "note")}` : "";
  return { label: "Recording", value: "Nothing lost", text: `No call was dropped${remark}`, tone: "good", target };
}

function answerCard({ label, value, text, tone, target }) {
  const classes = ["card", "answer", tone].filter(Boolean).join(".");
  const parts = [element("h3", label), element("strong", { title: value }, value), element("p", { title: text ?? "" }, text)];
  return target ? element(`a.${classes}`, { href: `#${target}` }, parts) : element(`div.${classes}`, parts);
}

export function answerCards(data) {
  const questions = [openAnswer, timeAnswer, stepAnswer, stragglerAnswer, leakAnswer, misuseAnswer, recordingAnswer];
  return element("div.answers", questions.map((ask) => ask(data)).filter(Boolean).map(answerCard));
}
