// Ranks compared: step by step, and name by name.

import { element, footnote, section, tabs } from "../dom.js";
import { formatCount, formatDuration, plural } from "../format.js";
import { Table, nameCell } from "../table.js";
import { MEASURES, heatLegend, heatMap } from "./heat.js";

function spreadTable(ranges) {
  const end = (key) => ({ cell: (row) => [element("span.quiet", `${row[key]} · `), formatDuration(row[`${key}_ns`])] });
  const name = { cell: (row) => [...nameCell(row.name), row.is_wait && element("span.quiet", " · a wait for others")] };
  return new Table(ranges, { custom: { name, fastest_ns: end("fastest"), slowest_ns: end("slowest") }, sortedBy: "spread_ns" }).node;
}

function heatView(ranks, timeline) {
  let measure = MEASURES.whole;
  const [chart, legend] = [heatMap(ranks, () => measure, timeline), element("p.legend")];
  const show = (chosen) => {
    measure = chosen;
    legend.replaceChildren(...heatLegend(ranks.heat, measure));
    chart.repaint();
  };
  show(measure);
  const picker = ranks.heat.has_waits && tabs([["Without waits", MEASURES.work], ["Whole steps", MEASURES.whole]], show);
  return { picker, parts: [chart.canvas, legend] };
}

export function ranksSection({ ranks }, timeline) {
  if (!ranks) return null;
  const { heat, ranges } = ranks;
  const { picker, parts = [] } = heat ? heatView(ranks, timeline) : {};
  const lead = `${heat ? "Each step's time, and below it each" : "Each"} name's total, compared across ${ranks.has_ranks ? "ranks" : "processes"}.`;
  const note = footnote(
    heat?.steps_a_column > 1 && `Each cell is the busiest of ${formatCount(heat.steps_a_column)} steps.`,
    heat?.omitted > 0 && `Not in the map: the last ${plural(heat.omitted, "process", "processes")}.`,
    ranges.omitted > 0 && `Left out: the ${plural(ranges.omitted, "name")} with the least spread.`,
  );
  const panel = element("div.panel", element("p.verdict", ranks.verdict), parts);
  const title = ranks.has_ranks ? "Ranks" : "Processes";
  return section({ id: "ranks", title, lead, tools: [picker] }, panel, spreadTable(ranges), note);
}
