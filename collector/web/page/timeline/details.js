// What is under the pointer, and what to say about it.

import { formatCount, formatDuration, formatInstant, formatName, formatQuantity, plural } from "../format.js";
import { pointAt } from "./counter.js";
import { SHAPE, firstBarFrom } from "./model.js";

const REACH_PX = 4;
const SHAPE_NOTES = {
  [SHAPE.crossing]: "outlives the range that it started in",
  [SHAPE.foreign]: "ended on another thread",
  [SHAPE.unfinished]: "never ended",
};

/** The bar at `x`, or else the nearest within a few pixels. */
export function barNear(view, row, x) {
  const [time, reach] = [view.time(x), REACH_PX * view.nsPerPixel];
  let [nearest, least] = [null, reach];
  for (let at = firstBarFrom(row, time - reach); at < row.length && row.start[at] <= time + reach; at++) {
    const distance = Math.max(row.start[at] - time, time - row.end[at], 0);
    if (distance <= least) [nearest, least] = [{ row, at }, distance];
  }
  return nearest;
}

export function barDetails({ model }, { row, at }) {
  const { name, domain } = model.titles[row.title[at]];
  const [start, duration, detail] = [row.start[at], row.end[at] - row.start[at], row.detail[at]];
  const { track } = row;
  const [task, tid, parent, omitted, ...words] = row.extras.get(at) ?? [];
  const thread = track.isOfTasks ? tid : `${track.name} (${track.tid})`;
  const where = [
    ["Start", formatInstant(start, Math.min(duration / 100 || 1, start / 1000))],
    thread ? ["Thread", `${thread}, ${track.group.label}`] : ["Process", track.group.label],
    ["Task", task],
    ["Inside", typeof parent === "string" && formatName(parent)],
  ];
  const isMarks = row.kind === "marks";
  if (row.count[at] > 1) {
    const title = `${formatCount(row.count[at])} ${isMarks ? "marks" : "ranges"}, merged`;
    const sample = [isMarks || row.kind === "crowd" ? "Among them" : "Longest", name];
    return { title, pairs: [sample, ["Span", formatDuration(duration)], ["Busy", !isMarks && `${detail}%`], ...where] };
  }
  const length = [detail === SHAPE.unfinished ? "Open for" : "Duration", !isMarks && formatDuration(duration)];
  const given = words.flatMap((word, each) => (each % 2 ? [] : [[formatName(word), formatName(words[each + 1])]]));
  const notes = [["Note", SHAPE_NOTES[detail]], ["Left out", omitted > 0 && plural(omitted, "argument")]];
  return { title: name, pairs: [length, ...where, ["Domain", domain], ...given, ...notes] };
}

export function counterDetails(view, counter, x) {
  const time = view.time(x);
  const at = pointAt(counter, time);
  if (at < 0 || time > counter.end_ns) return null;
  const pairs = [
    [counter.is_thinned ? "About" : "Value", formatQuantity(counter.values[at], counter.unit)],
    ["Peak", formatQuantity(counter.peak, counter.unit)],
    ["At", formatInstant(time, view.nsPerPixel)],
  ];
  return { title: counter.name, pairs };
}

export function labelDetails({ group, row, counter, isHeading }) {
  if (counter) return { title: counter.name, pairs: [] };
  if (!isHeading && row?.track.isOfTasks) return { title: row.track.name, pairs: [["Holds", "one task at a time"]] };
  if (!isHeading) return row && { title: row.track.name, pairs: [["Thread id", String(row.track.tid)]] };
  const pairs = [["Host", group.host], ["Process id", group.pid?.toString()], ["Command", group.command]];
  return { title: group.label, pairs };
}
