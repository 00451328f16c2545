// Puts the page together. A section that has no data returns null, and is left out.

import { button, element } from "./dom.js";
import { formatDuration, plural } from "./format.js";
import { cards } from "./sections/cards.js";
import { flameSection } from "./sections/flame.js";
import { memorySection } from "./sections/memory.js";
import { notesSection } from "./sections/notes.js";
import { openSection } from "./sections/open.js";
import { ranksSection } from "./sections/ranks.js";
import { statisticsSection } from "./sections/statistics.js";
import { stepsSection } from "./sections/steps.js";
import { timelineSection } from "./sections/timeline.js";
import { followSystemTheme, toggleTheme } from "./theme.js";
import { Timeline } from "./timeline/timeline.js";

function masthead({ job, totals, timeline }) {
  const figures = [
    job.started,
    formatDuration(timeline.to_ns - timeline.from_ns),
    job.hosts > 1 && plural(job.hosts, "host"),
    plural(totals.processes, "process", "processes"),
    plural(totals.threads, "thread"),
    plural(totals.ranges, "range"),
    totals.marks > 0 && plural(totals.marks, "mark"),
    job.is_filtered && "filtered",
  ];
  return element("header", element("h1", { title: job.title }, job.title), element("p.quiet", figures.filter(Boolean).join(" · ")));
}

function showReport(data) {
  followSystemTheme();
  document.title = `${data.job.title} · mstx`;
  const timeline = new Timeline(data.timeline);
  const builders = [timelineSection, statisticsSection, flameSection, stepsSection, ranksSection, memorySection, openSection, notesSection];
  const sections = builders.map((build) => build(data, timeline)).filter(Boolean);
  const links = sections.map(({ id, dataset }) => element("a", { href: `#${id}` }, dataset.title));
  const theme = button("Theme", "Switch between light and dark", toggleTheme);
  document.body.append(
    element("nav", element("a.brand", { href: "#" }, "mstx"), links, theme),
    element("main", masthead(data), cards(data, sections), sections, element("footer", `Made by mstx ${data.job.version}`)),
  );
}

showReport(JSON.parse(document.getElementById("data").textContent));
