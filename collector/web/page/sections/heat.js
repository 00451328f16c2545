// A heat map of ranks by steps.

import { element } from "../dom.js";
import { formatDuration, formatProcess } from "../format.js";
import { Surface } from "../surface.js";
import { ink } from "../theme.js";
import { STEP_PLOT_LEFT, paintStepNumbers, stepColumnAt } from "./steps.js";

/** A cell is `[step, start, time, time less waiting]`. A measure is a place in it, and the key of its median. */
export const MEASURES = { whole: { at: 2, median: "median_ns" }, work: { at: 3, median: "median_work_ns" } };
/** A fixed scale, since one that fitted the data would make noise look like trouble. */
const HOTTEST = 0.3;
const HEAT_LABEL_PX = 13;

const heatRowHeight = (rows) => Math.min(Math.max(Math.floor(400 / rows.length), 1), 22);

function paintHeat(surface, { heat, straggler }, measure) {
  const { rows, first_steps: numbers } = heat;
  const [width, height] = [(surface.width - STEP_PLOT_LEFT) / numbers.length, heatRowHeight(rows)];
  const edge = (at) => Math.round(STEP_PLOT_LEFT + at * width);
  const stride = 2 ** Math.ceil(Math.log2(Math.max(HEAT_LABEL_PX / height, 1)));
  const blamed = rows.findIndex(({ rank, pid }) => (rank === null ? pid === straggler?.pid : rank === straggler?.rank));
  rows.forEach((row, line) => {
    row.cells.forEach((cell, at) => {
      if (!cell) return;
      const excess = (cell[measure.at] / (heat[measure.median] || 1) - 1) / HOTTEST;
      const area = [edge(at), line * height, edge(at + 1) - edge(at) - (width > 5), height - (height > 4)];
      surface.box(ink.grid, ...area);
      if (excess > 0) surface.box(ink.danger, ...area, Math.min(excess, 1));
    });
    const isClear = blamed < 0 || Math.abs(line - blamed) * height >= HEAT_LABEL_PX;
    if (line !== blamed && !(line % stride === 0 && isClear)) return;
    const style = line === blamed ? { colour: ink.danger, weight: 600 } : {};
    const middle = Math.max((line + 0.5) * height, 6);
    surface.write(formatProcess(row), STEP_PLOT_LEFT - 8, middle, { ...style, align: "right", room: STEP_PLOT_LEFT - 8 });
  });
  paintStepNumbers(surface, numbers, rows.length * height + 13);
}

/** Colours by whichever measure `chosen()` gives. */
export function heatMap(ranks, chosen, timeline) {
  const { rows, first_steps: numbers, has_waits: hasWaits } = ranks.heat;
  const paint = (surface) => paintHeat(surface, ranks, chosen());
  const chart = new Surface({ label: "Heat map of ranks by steps", height: rows.length * heatRowHeight(rows) + 20, paint });
  chart.explain((x, y) => {
    const row = rows[Math.floor(y / heatRowHeight(rows))];
    const cell = row?.cells[stepColumnAt(chart, x, numbers.length)];
    if (!cell) return null;
    const [step, start, duration, work] = cell;
    const pairs = [["Time", formatDuration(duration)], ["Working", hasWaits && formatDuration(work)]];
    const activate = () => timeline.reveal({ process: row.process, start_ns: start, duration_ns: duration });
    return { title: `Step ${step} on ${formatProcess(row)}`, pairs, activate };
  });
  return chart;
}

export function heatLegend(heat, measure) {
  return [`the median, ${formatDuration(heat[measure.median])}, or less`, element("span.ramp"), `${100 * HOTTEST}% more`];
}
