// Ranks compared: step by step, and name by name.

import { element, footnote, section, tabs } from "../dom.js";
import { formatCount, formatDuration, formatProcess, plural } from "../format.js";
import { Table, nameColumn, numberColumn } from "../table.js";
import { MEASURES, heatLegend, heatMap } from "./heat.js";

function spreadTable(rows) {
  const end = (title, key) => ({
    title,
    value: (row) => row[key].total_ns,
    cell: (row) => [element("span.quiet", `${formatProcess(row[key])} · `), formatDuration(row[key].total_ns)],
  });
  const name = nameColumn("Name", "name");
  const columns = [
    { ...name, cell: (row) => [...name.cell(row), row.is_wait && element("span.quiet", " · a wait for others")] },
    numberColumn("Ranks", "ranks", formatCount),
    end("Least", "fastest"),
    numberColumn("Median", "median_ns", formatDuration),
    end("Most", "slowest"),
    numberColumn("Spread", "spread_ns", formatDuration),
  ];
  return new Table(columns, rows, { sortedBy: "Spread" }).node;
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
  return section({ id: "ranks", title, lead, tools: [picker] }, panel, spreadTable(ranges.rows), note);
}
