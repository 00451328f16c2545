// The time of each step, and what the slow ones spent it on.

import { element, footnote, section } from "../dom.js";
import { formatCount, formatDuration, formatInstant, plural, roundStep } from "../format.js";
import { Surface } from "../surface.js";
import { Table } from "../table.js";
import { ink } from "../theme.js";

export const STEP_PLOT_LEFT = 72;
const STEP_PLOT = { top: 8, bottom: 148, height: 168 };
const LEAST_NUMBER_PX = 56;

/** Writes as many of the columns' step numbers as fit. */
export function paintStepNumbers(surface, numbers, y) {
  const width = (surface.width - STEP_PLOT_LEFT) / numbers.length;
  const stride = roundStep(LEAST_NUMBER_PX / width);
  numbers.forEach((number, at) => {
    const [x, text] = [STEP_PLOT_LEFT + (at + 0.5) * width, String(number)];
    if (at % stride === 0 && x + 4 * text.length < surface.width) surface.write(text, x, y, { align: "center" });
  });
  surface.write("step", STEP_PLOT_LEFT - 14, y, { align: "right" });
}

export const stepColumnAt = (surface, x, columns) => Math.floor(((x - STEP_PLOT_LEFT) / (surface.width - STEP_PLOT_LEFT)) * columns);

function paintSteps(surface, { columns, median_ns: median, slowest_ns: slowest }) {
  const { top, bottom } = STEP_PLOT;
  const [plotWidth, ceiling] = [surface.width - STEP_PLOT_LEFT, slowest || 1];
  const y = (ns) => Math.round(bottom - ((bottom - top) * ns) / ceiling);
  for (let ns = 0, tick = roundStep(ceiling / 5); ns <= ceiling; ns += tick) {
    surface.box(ink.grid, STEP_PLOT_LEFT, y(ns), plotWidth, 1);
    surface.write(formatInstant(ns, tick, ceiling), STEP_PLOT_LEFT - 8, y(ns), { align: "right" });
  }
  const width = plotWidth / columns.length;
  const drawn = width < 4 ? width : Math.min(width * 0.8, 56);
  columns.forEach(({ duration_ns: ns, is_outlier: isOutlier }, at) => {
    const [x, height] = [STEP_PLOT_LEFT + (at + 0.5) * width - drawn / 2, Math.max(bottom - y(ns), 1)];
    surface.box(isOutlier ? ink.danger : ink.accent, x, bottom - height, drawn, height, isOutlier ? 0.85 : 0.5);
  });
  for (let x = STEP_PLOT_LEFT; x < surface.width; x += 8) surface.box(ink.text, x, y(median), 4, 1, 0.6);
  paintStepNumbers(surface, columns.map(({ step }) => step), bottom + 13);
}

function stepsChart(steps, timeline) {
  const chart = new Surface({ label: "Time of each step", height: STEP_PLOT.height, paint: (surface) => paintSteps(surface, steps) });
  chart.explain((x) => {
    const column = steps.columns[stepColumnAt(chart, x, steps.columns.length)];
    if (!column) return null;
    const pairs = [
      ["Time", formatDuration(column.duration_ns)],
      ["Fastest process", column.min_ns < column.duration_ns && formatDuration(column.min_ns)],
      ["Median step", formatDuration(steps.median_ns)],
    ];
    return { title: `Step ${column.step}`, pairs, activate: () => timeline.reveal(column) };
  });
  return chart.canvas;
}

function outliersTable(outliers, timeline) {
  const custom = { cause: { kind: "wide" }, beside: { kind: "wide", isHidden: !outliers.rows.some((row) => row.beside) } };
  return new Table(outliers, { custom, onChoose: (row) => timeline.reveal(row) }).node;
}

export function stepsSection({ steps }, timeline) {
  if (!steps) return null;
  const { outliers, steps_a_column: run } = steps;
  const lead = "Each step's time in its slowest process. The dashes are the median, and outliers are red. Click a step to see it.";
  const panel = element("div.panel", element("p.verdict", steps.verdict), stepsChart(steps, timeline));
  const note = footnote(
    run > 1 && `Each bar is the slowest of ${formatCount(run)} steps.`,
    outliers.omitted > 0 && `Left out: ${plural(outliers.omitted, "smaller outlier")}.`,
  );
  return section({ id: "steps", title: "Steps", lead }, panel, outliers.rows.length > 0 && outliersTable(outliers, timeline), note);
}
