// Draws one row. The work is bounded by the pixels in view, however many bars share them.

import { formatCount, formatDuration } from "../format.js";
import { ink } from "../theme.js";
import { SHAPE, firstBarFrom } from "./model.js";

const DIMMED = 0.14;
/** Narrower bars are blended into columns. */
const SLIVER_PX = 1.5;
const LEAST_LABEL_PX = 22;
const FRAY_PX = 36;

/** Gathers the slivers of one pixel column, and draws them in the colour of the widest. */
class Column {
  x = -1;

  constructor(surface, top, height) {
    Object.assign(this, { surface, top, height });
  }

  add(x, busy, colour, isLit) {
    if (x !== this.x) {
      this.flush();
      [this.x, this.busy, this.widest, this.isLit] = [x, 0, -1, false];
    }
    this.busy += busy;
    if (isLit === this.isLit ? busy > this.widest : isLit) [this.widest, this.colour, this.isLit] = [busy, colour, isLit];
  }

  flush() {
    if (this.x < 0) return;
    const alpha = this.isLit ? 0.55 + 0.45 * Math.min(this.busy, 1) : DIMMED;
    this.surface.box(this.colour, this.x, this.top, Math.min(Math.max(Math.ceil(this.busy), 1), 2), this.height, alpha);
    this.x = -1;
  }
}

function paintMark({ context }, colour, x, middle, alpha) {
  Object.assign(context, { fillStyle: colour, strokeStyle: ink.muted, lineWidth: 0.75, globalAlpha: alpha });
  context.beginPath();
  for (const [dx, dy] of [[0, -4.5], [4.5, 0], [0, 4.5], [-4.5, 0]]) context.lineTo(x + dx, middle + dy);
  context.closePath();
  context.fill();
  context.stroke();
  context.globalAlpha = 1;
}

/** An unfinished range breaks up at its right end. */
function paintFray(surface, left, right, top, height) {
  for (let x = right - 3, gap = 3; x > Math.max(left + 4, right - FRAY_PX); x -= 6, gap *= 0.75) {
    surface.box(ink.card, x - gap, top, gap, height);
  }
  surface.box(ink.danger, right - 2, top, 2, height);
}

function paintExact(surface, { view, model }, row, at, [left, right, top, height], isLit) {
  const [title, width] = [row.title[at], right - left];
  surface.box(ink.palette[model.colours[title]], left, top, width > 3 ? width - 1 : width, height, isLit ? 1 : DIMMED);
  const isUnfinished = row.detail[at] === SHAPE.unfinished;
  if (isUnfinished && row.end[at] <= view.to + view.nsPerPixel) paintFray(surface, left, right, top, height);
  if (width < LEAST_LABEL_PX) return;
  const { name } = model.titles[title];
  // Of numbered names that do not fit, the number tells more than the first letters.
  const label = (width < 7 * name.length && width < 70 && name.match(/\d+$/)?.[0]) || name;
  const [colour, middle] = [isLit ? ink["on-bar"] : ink.muted, top + height / 2 + 0.5];
  const used = surface.write(label, left + 4, middle, { colour, room: width - 7 });
  if (width - used > 110) {
    surface.context.globalAlpha = 0.65;
    const length = isUnfinished ? "unfinished" : formatDuration(row.end[at] - row.start[at]);
    surface.write(length, left + used + 11, middle, { colour });
    surface.context.globalAlpha = 1;
  }
}

/** A merged bar is a pale box, filled from below as far as its time was busy. */
function paintMerged(surface, { model }, row, at, [left, right, top, height], isLit) {
  const [colour, width] = [ink.palette[model.colours[row.title[at]]], right - left];
  const filled = Math.max(2, Math.round((height * row.detail[at]) / 100));
  surface.box(colour, left, top, width, height, isLit ? 0.25 : DIMMED / 2);
  surface.box(colour, left, top + height - filled, width, filled, isLit ? 0.55 : DIMMED / 2);
  if (width < 3 * LEAST_LABEL_PX) return;
  const label = `${formatCount(row.count[at])} ${row.kind === "marks" ? "marks" : "ranges"}`;
  surface.box(ink.card, right - 1, top, 1, height);
  surface.write(label, left + 4, top + height / 2 + 0.5, { colour: isLit ? ink.text : ink.muted, room: width - 8 });
}

export function paintRow(surface, scene, row, top, height) {
  const { view, model, matches, selected } = scene;
  const column = new Column(surface, top, height);
  let lastMark = -Infinity;
  for (let at = firstBarFrom(row, view.from); at < row.length && row.start[at] <= view.to; at++) {
    const [left, right] = [view.clampedX(row.start[at]), view.clampedX(row.end[at])];
    const colour = ink.palette[model.colours[row.title[at]]];
    const [isLit, isMerged] = [!matches || matches[row.title[at]], row.count[at] > 1];
    const isMark = row.kind === "marks" && !isMerged;
    if (isMark && left - lastMark >= 5) {
      lastMark = left;
      paintMark(surface, colour, left, top + height / 2, isLit ? 1 : DIMMED);
    } else if (right - left < SLIVER_PX) {
      column.add(Math.floor(left), (right - left) * (isMerged ? row.detail[at] / 100 : 1), colour, isLit);
    } else {
      column.flush();
      (isMerged ? paintMerged : paintExact)(surface, scene, row, at, [left, right, top, height], isLit);
    }
  }
  column.flush();
  if (selected?.row === row && row.start[selected.at] <= view.to && row.end[selected.at] >= view.from) {
    const [left, right] = [view.clampedX(row.start[selected.at]), view.clampedX(row.end[selected.at])];
    const pad = row.kind === "marks" ? 6 : 0;
    surface.outline(ink.text, left - pad, top, Math.max(right - left - 1, 1) + 2 * pad, height);
  }
}
