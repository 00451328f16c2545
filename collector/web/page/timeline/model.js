// The timeline's data, unpacked for drawing, and the lines that it takes on the page.

import { bisect } from "../bisect.js";
import { formatName, formatProcess } from "../format.js";
import { NO_COLOUR, colourIndex } from "../theme.js";

export const SHAPE = { nested: 0, crossing: 1, foreign: 2, unfinished: 3, mark: 4 };
const NUMBERS_PER_BAR = 5;
/** The title of bars whose own did not fit the file. */
const NAMELESS = 0;
const HEIGHTS = { group: 26, marks: 14, row: 20, counter: 48, constant: 24, space: 6 };
/** With more processes than this, most start folded, so that they can be compared. */
const MOST_UNFOLDED = 3;

/**
 * Of each bar, `reach` is the latest end so far, `before` the events in earlier bars, and `detail` the shape of a
 * single event or how busy a merged bar is, in percent. `extras` has the tasks and arguments of some bars, by index.
 */
function unpackRow({ kind, bars, details }, track) {
  const length = bars.length / NUMBERS_PER_BAR;
  const row = { kind, track, length, start: [], end: [], reach: [], before: [0], title: [], count: [], detail: [] };
  row.extras = new Map(details.map(([at, ...extras]) => [at, extras]));
  for (let at = 0, start = 0, reach = 0; at < bars.length; at += NUMBERS_PER_BAR) {
    start += bars[at];
    reach = Math.max(reach, start + bars[at + 1]);
    row.start.push(start);
    row.end.push(start + bars[at + 1]);
    row.reach.push(reach);
    row.title.push(bars[at + 2]);
    row.count.push(bars[at + 3]);
    row.before.push(row.before.at(-1) + bars[at + 3]);
    row.detail.push(bars[at + 4]);
  }
  return row;
}

/** The index of the first bar that ends at `time` or later. */
export const firstBarFrom = (row, time) => bisect(row.length, (at) => row.reach[at] >= time);

/** What a folded process shows: of its busiest thread, the top row with more than one colour. */
function previewRow(tracks, colours) {
  const size = (track) => track.rows.reduce((sum, row) => sum + row.before.at(-1), 0);
  const rows = [...tracks].sort((one, other) => size(other) - size(one))[0]?.rows ?? [];
  const nest = rows.filter((row) => row.kind === "nest");
  const isVaried = (row) => row.length > 8 && row.title.some((title) => colours[title] !== colours[row.title[0]]);
  return nest.find(isVaried) ?? nest.find((row) => row.length > 1) ?? nest[0] ?? rows[0];
}

export class TimelineModel {
  constructor({ titles, processes, counters }) {
    this.titles = titles.map(([domain, name]) => ({ domain, name: formatName(name) }));
    this.colours = titles.map(([, name], at) => (at === NAMELESS ? NO_COLOUR : colourIndex(name)));
    const hasManyHosts = processes.some(({ host }) => host !== processes[0].host);
    this.groups = processes.map((process, index) => {
      const group = { ...process, label: formatProcess(process), aside: hasManyHosts ? process.host : "" };
      group.counters = counters.filter((counter) => counter.process === process.index);
      group.isOpen = processes.length <= MOST_UNFOLDED || index === 0;
      group.tracks = process.tracks.map((packed) => {
        const track = { ...packed, group, isOfTasks: packed.thread === undefined };
        return Object.assign(track, { rows: packed.rows.map((row) => unpackRow(row, track)) });
      });
      group.preview = previewRow(group.tracks, this.colours);
      return group;
    });
    const ofHosts = counters.filter((counter) => counter.process === null);
    const isOpen = processes.length <= MOST_UNFOLDED;
    if (ofHosts.length > 0) this.groups.push({ label: "Host", tracks: [], gaps: [], counters: ofHosts, isOpen });
    this.tracks = this.groups.flatMap((group) => group.tracks);
    this.rows = this.tracks.flatMap((track) => track.rows);
    this.layOut();
  }

  layOut() {
    [this.lines, this.height] = [[], 0];
    const add = (height, line) => {
      this.lines.push({ ...line, top: this.height, height });
      this.height += height;
    };
    const addTrack = ({ group, rows }) => {
      add(HEIGHTS.space, { group });
      rows.forEach((row, at) => add(HEIGHTS[row.kind] ?? HEIGHTS.row, { group, row, rowIndex: at }));
      add(HEIGHTS.space, { group, isRuled: true });
    };
    for (const group of this.groups) {
      add(HEIGHTS.group, { group, isHeading: true, row: group.isOpen ? null : group.preview });
      if (!group.isOpen) continue;
      group.tracks.filter((track) => !track.isOfTasks).forEach(addTrack);
      for (const counter of group.counters) {
        add(counter.values.length > 1 ? HEIGHTS.counter : HEIGHTS.constant, { group, counter, isRuled: true });
      }
      // Last, since they may fill many screens.
      group.tracks.filter((track) => track.isOfTasks).forEach(addTrack);
    }
  }

  /** The index of the line that holds `y`. */
  lineAt(y) {
    return bisect(this.lines.length, (at) => this.lines[at].top + this.lines[at].height > y);
  }

  /** The exact bar of a range, given the indices of its process and thread in the job. */
  findBar({ process, thread, start_ns: start, duration_ns: duration }) {
    if (thread === undefined) return null;
    const mayHold = (track) => (track.isOfTasks ? track.group.index === process : track.thread === thread);
    for (const row of this.tracks.filter(mayHold).flatMap((track) => track.rows)) {
      for (let at = bisect(row.length, (each) => row.start[each] >= start); row.start[at] === start; at++) {
        const isUnfinished = row.detail[at] === SHAPE.unfinished;
        const isSame = duration === undefined ? isUnfinished : row.end[at] === start + duration;
        if (row.kind !== "marks" && row.count[at] === 1 && isSame) return { row, at };
      }
    }
    return null;
  }

  /** The events of the bars that reach into a span. */
  eventsIn({ from, to }) {
    const inRow = (row) => row.before[bisect(row.length, (at) => row.start[at] > to)] - row.before[firstBarFrom(row, from)];
    return this.rows.reduce((sum, row) => sum + inRow(row), 0);
  }

  /** Which titles hold `text`, and their bars in order of time. */
  search(text) {
    const matches = this.titles.map(({ name }) => name.toLowerCase().includes(text));
    const bars = [];
    for (const row of this.rows) {
      for (let at = 0; at < row.length; at++) if (matches[row.title[at]]) bars.push({ row, at });
    }
    return { matches, bars: bars.sort((one, other) => one.row.start[one.at] - other.row.start[other.at]) };
  }
}
