// The timeline's state: what is in view, chosen and searched for.

import { element, facts } from "../dom.js";
import { Surface } from "../surface.js";
import { AXIS_HEIGHT } from "./axis.js";
import { barDetails, barNear, counterDetails, labelDetails } from "./details.js";
import { listenToGestures } from "./gestures.js";
import { TimelineModel } from "./model.js";
import { paintScene } from "./scene.js";
import { Viewport } from "./viewport.js";

export class Timeline extends EventTarget {
  matches = null;
  selected = null;
  brush = null;
  pointerX = null;

  constructor(data) {
    super();
    this.model = new TimelineModel(data);
    this.view = new Viewport(data.from_ns, data.to_ns, () => {
      this.surface.repaint();
      this.dispatchEvent(new Event("view"));
    });
    const paint = (surface) => paintScene(surface, this, Math.round(this.scroller.scrollTop));
    this.surface = new Surface({ label: "Timeline of ranges by process and thread", paint });
    this.content = element("div", this.surface.canvas);
    this.scroller = element("div.scroller", { tabIndex: 0 }, this.content);
    this.selection = element("div.selection", { hidden: true, "aria-live": "polite" });
    listenToGestures(this);
    addEventListener("resize", () => this.layOut());
    this.layOut();
  }

  layOut() {
    this.model.layOut();
    const whole = AXIS_HEIGHT + this.model.height;
    const shown = Math.min(whole, Math.max(320, Math.round(innerHeight * 0.62)));
    this.content.style.height = `${whole}px`;
    this.scroller.style.height = `${shown}px`;
    this.surface.setHeight(shown);
    this.surface.repaint();
  }

  /** What is at a point of the canvas: perhaps a `bar`, a `group` to fold, and `details`. */
  find(x, y) {
    const line = y >= AXIS_HEIGHT && this.model.lines[this.model.lineAt(y - AXIS_HEIGHT + this.scroller.scrollTop)];
    if (!line) return {};
    if (x < this.view.left) return { group: line.isHeading && line.group, details: labelDetails(line) };
    if (line.counter) return { details: counterDetails(this.view, line.counter, x) };
    const bar = line.row && barNear(this.view, line.row, x);
    return bar ? { bar, details: barDetails(this, bar) } : {};
  }

  choose({ group, bar }) {
    if (group) this.fold([group], !group.isOpen);
    else this.select(bar ?? null);
  }

  fold(groups, isOpen) {
    for (const group of groups) group.isOpen = isOpen;
    this.layOut();
  }

  select(bar) {
    this.selected = bar;
    this.selection.hidden = !bar;
    const details = bar && barDetails(this, bar);
    if (bar) this.selection.replaceChildren(element("strong", details.title), facts(details.pairs));
    this.surface.repaint();
  }

  setBrush(brush) {
    this.brush = brush;
    this.surface.repaint();
  }

  /** Dims every bar whose name lacks `text`, and returns the others. */
  highlight(text) {
    const { matches, bars } = text ? this.model.search(text) : { matches: null, bars: [] };
    this.matches = matches;
    this.surface.repaint();
    return bars;
  }

  /** Unfolds a group, and scrolls its heading to the top if `row`, or the heading, is out of sight. */
  #expose(group, row) {
    this.fold([group], true);
    const heading = this.model.lines.find((line) => line.group === group);
    const { top, height } = this.model.lines.find((line) => row && line.row === row) ?? heading;
    const [first, room] = [this.scroller.scrollTop, this.scroller.clientHeight - AXIS_HEIGHT];
    if (!row || top < first || top + height > first + room) {
      this.scroller.scrollTop = Math.max(heading.top, top - room / 2);
    }
  }

  showBar(bar) {
    this.#expose(bar.row.track.group, bar.row);
    this.select(bar);
    this.view.frame(bar.row.start[bar.at], bar.row.end[bar.at]);
  }

  /** Goes to `{start_ns, duration_ns}` in a `thread` or a `process`, and selects the range if it has a bar. */
  goTo(place) {
    const bar = this.model.findBar(place);
    if (bar) return this.showBar(bar);
    const group = this.model.groups.find(({ index }) => index !== undefined && index === place.process);
    if (group) this.#expose(group);
    this.select(null);
    return this.view.frame(place.start_ns, place.start_ns + (place.duration_ns ?? 0));
  }

  /** The same, and brings the timeline into sight. */
  reveal(place) {
    this.goTo(place);
    this.scroller.closest("section").scrollIntoView();
    this.scroller.focus({ preventScroll: true });
  }
}
