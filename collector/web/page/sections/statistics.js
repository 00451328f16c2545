// The table of names, with the chosen one's histogram beside it.

import { button, element, facts, footnote, searchBox, section, tabs } from "../dom.js";
import { formatDuration, formatInstant, formatName, formatShare, plural } from "../format.js";
import { Table } from "../table.js";
import { swatch } from "../theme.js";
import { histogram } from "./histogram.js";

function rangesView({ ranges, self_ns: allSelfTime }, timeline) {
  let [chosen] = ranges.rows;
  const chart = histogram(() => chosen);
  const [heading, figures] = [element("h3"), element("div")];
  const jump = button("Show the slowest", "Show the slowest on the timeline", () => timeline.reveal(chosen.slowest));
  const describe = () => {
    const times = ["min", "mean", "p50", "p95", "p99", "max"].map((key) => [key, formatDuration(chosen[`${key}_ns`])]);
    const { start_ns: start } = chosen.slowest;
    const others = [["self", formatShare(chosen.self_ns, allSelfTime)], ["max at", formatInstant(start, start / 1000)]];
    heading.replaceChildren(swatch(chosen.name), formatName(chosen.name));
    figures.replaceChildren(facts([...times, ...others]));
    chart.repaint();
  };
  const onChoose = (row) => {
    chosen = row;
    describe();
    timeline.goTo(row.slowest);
  };
  const meter = (ns) => element("span.meter", element("span", { style: { width: formatShare(ns, allSelfTime) } }));
  const custom = { self_ns: { cell: ({ self_ns: ns }) => [formatDuration(ns), meter(ns)] } };
  const table = new Table(ranges, { custom, sortedBy: "total_ns", onChoose });
  table.mark(chosen);
  describe();
  return { label: "Ranges", table, node: element("div.split", table.node, element("aside", heading, chart.canvas, figures, jump)) };
}

function marksView({ marks }) {
  const table = new Table(marks, { sortedBy: "count" });
  return { label: "Marks", table, node: table.node };
}

export function statisticsSection({ statistics }, timeline) {
  const { ranges, marks, largest_group: group } = statistics;
  const views = [ranges.rows.length && rangesView(statistics, timeline), marks.rows.length && marksView(statistics)].filter(Boolean);
  if (views.length === 0) return null;
  const show = (shown) => {
    for (const view of views) view.node.hidden = view !== shown;
  };
  const filter = searchBox("Filter names", (text) => {
    for (const { table } of views) table.filter((row) => row.name.toLowerCase().includes(text));
  });
  const tools = [filter, views.length > 1 && tabs(views.map((view) => [view.label, view]), show)];
  const lead = ranges.rows.length > 0 && "Choose a row to see its durations, and to move the timeline to its slowest.";
  const note = footnote(
    group && `Nearly unique names that differ only in numbers share a row, such as “${group}”.`,
    ranges.omitted > 0 && `Left out: the ${plural(ranges.omitted, "name")} with the least time.`,
    marks.omitted > 0 && `Left out: the ${plural(marks.omitted, "rarest mark")}.`,
    ranges.omitted + marks.omitted > 0 && "mstx report --format json has them all.",
  );
  return section({ id: "statistics", title: "Statistics", lead, tools }, views.map((view) => view.node), note);
}
