// Pools over time, with their peaks, and what is wrong with them.

import { element, facts, footnote, section } from "../dom.js";
import { formatBytes, formatCount, formatInstant, formatProcess, formatShare, plural } from "../format.js";
import { Surface } from "../surface.js";
import { Table } from "../table.js";
import { ink, swatch } from "../theme.js";
import { AXIS_HEIGHT, paintAxis } from "../timeline/axis.js";
import { paintCounter } from "../timeline/counter.js";
import { counterDetails } from "../timeline/details.js";
import { Viewport } from "../timeline/viewport.js";

const POOL_PLOT = { top: 22, height: 128 };

function paintPeak(surface, view, pool, y) {
  const x = view.clampedX(pool.peak_ns);
  const isLeft = x > surface.width / 2;
  surface.context.beginPath();
  surface.context.arc(x, y, 3.5, 0, 2 * Math.PI);
  surface.context.fillStyle = ink.accent;
  surface.context.fill();
  const style = { colour: ink.text, weight: 600, align: isLeft ? "right" : "left" };
  surface.write(`peak ${formatBytes(pool.peak_allocated_bytes)}`, x + (isLeft ? -6 : 6), y - 11, style);
}

/** Draws whichever pool `chosen()` gives. */
function poolChart({ counters, from_ns: from, to_ns: to }, chosen, timeline) {
  const view = new Viewport(from, to);
  const { top, height } = POOL_PLOT;
  const paint = (surface) => {
    const pool = chosen();
    const [allocated, reserved] = [counters[pool.allocated], counters[pool.reserved]];
    [view.left, view.right] = [0, surface.width - 4];
    // A heap far larger than its use would flatten the curve that matters.
    const showsReserved = reserved && (!allocated || reserved.peak <= 3 * allocated.peak);
    const ceiling = Math.max(pool.peak_allocated_bytes, showsReserved ? reserved.peak : 0, 1);
    if (showsReserved) paintCounter(surface, view, reserved, { top, height, ceiling, colour: ink.line });
    if (allocated) paintCounter(surface, view, allocated, { top, height, ceiling });
    if (!allocated && !reserved) surface.write("This pool's curve was left out.", 0, top);
    if (allocated?.is_thinned) surface.write("Only the highs and lows of each stretch are drawn.", 0, 6);
    if (pool.peak_ns !== null) paintPeak(surface, view, pool, top + height * (1 - pool.peak_allocated_bytes / ceiling));
    surface.box(ink.line, 0, top + height, surface.width, 1);
    paintAxis(surface, view, top + height - 5);
  };
  const chart = new Surface({ label: "Bytes in the pool over time", height: top + height + AXIS_HEIGHT - 5, paint });
  chart.explain((x) => {
    const { allocated, process } = chosen();
    const details = counters[allocated] && counterDetails(view, counters[allocated], x);
    const place = { process, start_ns: view.time(x - 10), duration_ns: 20 * view.nsPerPixel };
    return details && { ...details, activate: () => timeline.reveal(place) };
  });
  return chart;
}

function poolFigures(pool) {
  const holder = ({ range, bytes }) => [
    [swatch(range ?? ""), range ?? "outside any range"],
    `${formatBytes(bytes)} (${formatShare(bytes, pool.peak_allocated_bytes)})`,
  ];
  const figures = facts([
    ["peak", formatBytes(pool.peak_allocated_bytes)],
    ["at", pool.peak_ns !== null && formatInstant(pool.peak_ns, pool.peak_ns / 1000)],
    ["final", formatBytes(pool.live_bytes)],
    ["regions", formatCount(pool.allocations)],
    ["reserved", pool.peak_reserved_bytes > 0 && formatBytes(pool.peak_reserved_bytes)],
  ]);
  const holders = pool.at_peak.length > 0 ? [element("h3", "Held at the peak by"), element("div.stacked", facts(pool.at_peak.map(holder)))] : [];
  return [element("h3", "Usage"), figures, ...holders];
}

function poolsView({ memory, timeline: data }, timeline) {
  const { rows } = memory.pools;
  let [chosen] = rows;
  const chart = poolChart(data, () => chosen, timeline);
  const aside = element("aside", poolFigures(chosen));
  const label = (pool) => `${pool.domain}, ${formatProcess(pool)}, device ${pool.device}`;
  const onchange = (event) => {
    chosen = rows[event.target.selectedIndex];
    aside.replaceChildren(...poolFigures(chosen));
    chart.repaint();
  };
  const options = rows.map((pool) => element("option", `${label(pool)}: ${formatBytes(pool.peak_allocated_bytes)}`));
  return {
    lead: rows.length > 1 ? `Bytes in use over time, in one of ${plural(rows.length, "pool")}. The fullest is first.` : `Bytes in use over time in ${label(chosen)}.`,
    picker: rows.length > 1 && element("select", { onchange, "aria-label": "Pool" }, options),
    node: element("div.split", element("div.panel", chart.canvas), aside),
  };
}

function findingsTable(findings, timeline) {
  const badge = (row) => element(`span.badge.${row.severity === "error" ? "danger" : "warning"}`, row.finding.split(": ")[1]);
  return new Table(findings, { custom: { finding: { cell: badge } }, onChoose: (row) => timeline.reveal(row) }).node;
}

export function memorySection(data, timeline) {
  const { pools, findings, unchecked_processes: unchecked } = data.memory;
  if (pools.rows.length + findings.rows.length === 0) return null;
  const { lead, picker, node } = pools.rows.length > 0 ? poolsView(data, timeline) : {};
  const note = footnote(
    unchecked > 0 && `Not everything could be checked in ${plural(unchecked, "process", "processes")}.`,
    pools.omitted > 0 && `Left out: ${plural(pools.omitted, "smaller pool")}.`,
    findings.omitted > 0 && `Left out: ${plural(findings.omitted, "finding")}.`,
    unchecked + pools.omitted + findings.omitted > 0 && "mstx memory tells more.",
  );
  const table = findings.rows.length > 0 && findingsTable(findings, timeline);
  return section({ id: "memory", title: "Memory", lead, tools: [picker] }, node, table, note);
}
