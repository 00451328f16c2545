// The timeline's card: its search, its buttons, and what it leaves out.

import { button, element, searchBox, section } from "../dom.js";
import { formatCount, formatDuration, plural } from "../format.js";
import { ZOOM_STEP } from "../timeline/gestures.js";

function searchTools(timeline) {
  let [bars, current] = [[], -1];
  const status = element("span.status", { "aria-live": "polite" });
  const input = searchBox("Search names", (text) => {
    [bars, current] = [timeline.highlight(text), -1];
    status.textContent = text && plural(bars.length, "match", "matches");
  });
  input.title = "Enter goes to the next match, Shift+Enter to the one before";
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || bars.length === 0) return;
    current = event.shiftKey ? (current > 0 ? current : bars.length) - 1 : (current + 1) % bars.length;
    status.textContent = `${formatCount(current + 1)} of ${formatCount(bars.length)}`;
    timeline.showBar(bars[current]);
  });
  return [status, input];
}

function foldButton(timeline) {
  const { groups } = timeline.model;
  const toggle = () => timeline.fold(groups, !groups.some((group) => group.isOpen));
  return groups.length > 1 && button("Fold", "Fold or unfold every process", toggle);
}

/** The command that exports the span in view. */
function detailCommand({ view }, { selection }) {
  const seconds = (ns) => `${(ns / 1e9).toFixed(9).replace(/\.?0+$/, "")}s`;
  const span = `--from ${seconds(Math.floor(view.from))} --to ${seconds(Math.ceil(view.to))}`;
  return `mstx export ${selection} ${span} --format html --output detail.html`;
}

function detailAdvice({ model, view }, { max_bars: most }) {
  const events = model.eventsIn(view);
  if (events <= most) return "For full detail of the span in view:";
  return `Zoom from ${formatCount(events)} events to ${formatCount(most)}, and this gives them all:`;
}

function omissions(timeline, data) {
  const { tracks, rows } = timeline.model;
  const cell = Math.max(0, ...tracks.map((track) => track.cell_ns));
  const isCrowded = rows.some((row) => row.kind === "crowd");
  return [
    cell > 0 &&
      `Ranges of ${formatDuration(cell)} or more, and each name's slowest, are exact. Shorter ones may be merged ` +
        "into pale bars that show their density, which a search knows only by their longest.",
    isCrowded && "Ranges nested too deep, or too many at once, share one merged row.",
    data.omitted_threads > 0 && `Left out: ${plural(data.omitted_threads, "quieter thread")}.`,
    data.omitted_counters > 0 && `Left out: ${plural(data.omitted_counters, "counter")}.`,
    data.omitted_gaps > 0 && `Not shaded: ${plural(data.omitted_gaps, "gap")} in the recording.`,
    data.omitted_titles > 0 && `Shown without their names: ${plural(data.omitted_titles, "short bar")}.`,
    data.omitted_details > 0 && `Shown without their tasks and arguments: ${plural(data.omitted_details, "short bar")}.`,
    data.counters.some((counter) => counter.is_thinned) && "Long counters keep their highs and lows.",
  ].filter(Boolean);
}

function detailNote(timeline, data) {
  const sentences = omissions(timeline, data);
  const [label, code, isWhole] = [element("span"), element("code"), sentences.length === 0];
  const update = () => {
    label.textContent = isWhole ? "Every event is drawn. To export the span in view:" : detailAdvice(timeline, data);
    code.textContent = detailCommand(timeline, data);
  };
  timeline.addEventListener("view", update);
  update();
  const copy = button("Copy", "Copy the command", () => {
    getSelection().selectAllChildren(code);
    // Where the clipboard is refused, the selection is still there to copy.
    navigator.clipboard?.writeText(code.textContent).catch(() => {});
  });
  return element("div.footnote", !isWhole && element("p", sentences.join(" ")), element("div.command", label, code, copy));
}

export function timelineSection({ timeline: data }, timeline) {
  if (timeline.model.groups.length === 0) return null;
  const { view } = timeline;
  const zoom = element(
    "div.joined",
    button("−", "Zoom out (S)", () => view.zoom(ZOOM_STEP ** 2)),
    button("+", "Zoom in (W)", () => view.zoom(ZOOM_STEP ** -2)),
    button("Fit", "Show the whole job (0)", () => view.reset()),
  );
  const lead = "Drag or press A and D to pan. Ctrl + wheel, W and S, or a drag along the axis zooms.";
  const tools = [...searchTools(timeline), zoom, foldButton(timeline)];
  const parts = [timeline.scroller, timeline.selection, detailNote(timeline, data)];
  return section({ id: "timeline", title: "Timeline", lead, tools }, ...parts);
}
