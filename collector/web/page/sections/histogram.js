// The durations of one name.

import { formatDuration, formatShare, plural } from "../format.js";
import { Surface } from "../surface.js";
import { colourIndex, ink } from "../theme.js";

const HISTOGRAM = { height: 150, top: 18, bottom: 130 };

/** Where a duration lies among bins `[from, to, count]` of equal width on the page, from 0 to 1. */
function placeInBins(bins, ns) {
  const at = Math.max(bins.findLastIndex(([from]) => from <= ns), 0);
  const [from, to] = bins[at];
  return (at + (to > from ? Math.min((ns - from) / (to - from), 1) : 0.5)) / bins.length;
}

function paintHistogram(surface, row) {
  const { top, bottom } = HISTOGRAM;
  const bins = row.histogram;
  const [width, most] = [surface.width / bins.length, Math.max(...bins.map(([, , count]) => count))];
  const drawn = Math.min(width - 1, 40);
  bins.forEach(([, , count], at) => {
    const height = count && Math.max(2, ((bottom - top) * count) / most);
    surface.box(ink.palette[colourIndex(row.name)], (at + 0.5) * width - drawn / 2, bottom - height, drawn, height);
  });
  surface.box(ink.line, 0, bottom, surface.width, 1);
  surface.write(formatDuration(row.min_ns), 0, bottom + 12);
  surface.write(formatDuration(row.max_ns), surface.width, bottom + 12, { align: "right" });
  if (bins.length > 4) {
    // The scale is logarithmic, which two labels would not show.
    const middle = bins.length >> 1;
    surface.box(ink.line, middle * width, bottom, 1, 4);
    surface.write(formatDuration(bins[middle][0]), middle * width, bottom + 12, { align: "center" });
  }
  let taken = -Infinity;
  for (const label of ["p50", "p99"]) {
    const x = Math.min(Math.round(placeInBins(bins, row[`${label}_ns`]) * surface.width), surface.width - 1);
    if (x - taken < 34) continue;
    taken = x;
    surface.box(ink.text, x, top - 4, 1, bottom - top + 4, 0.45);
    surface.write(label, Math.min(Math.max(x, 11), surface.width - 11), 6, { align: "center" });
  }
}

/** Draws whichever row `chosen()` gives. */
export function histogram(chosen) {
  const paint = (surface) => paintHistogram(surface, chosen());
  const chart = new Surface({ label: "Histogram of durations", height: HISTOGRAM.height, paint });
  chart.explain((x) => {
    const { histogram: bins, count: all } = chosen();
    const [from, to, count] = bins[Math.min(Math.max(Math.floor((x / chart.width) * bins.length), 0), bins.length - 1)];
    const title = `${formatDuration(from)} to ${formatDuration(to)}`;
    return { title, pairs: [[plural(count, "range"), formatShare(count, all)]] };
  });
  return chart;
}
