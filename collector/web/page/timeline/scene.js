// Draws the lines in view, with their labels.

import { formatDuration, formatQuantity } from "../format.js";
import { ink } from "../theme.js";
import { AXIS_HEIGHT, paintAxis, paintGrid } from "./axis.js";
import { paintRow } from "./bars.js";
import { paintCounter } from "./counter.js";

const MARGIN = 14;
const INDENT = 30;
const LABEL_LEADING = 14;
const ROW_LABELS = { side: "overlapping", crowd: "more, merged", pins: "slowest of those" };

function paintHeading(surface, { view }, { group, height }, top) {
  const { context } = surface;
  const middle = top + height / 2;
  surface.box(ink.band, 0, top, surface.width, height);
  surface.box(ink.line, 0, top + height - 1, surface.width, 1, 0.6);
  Object.assign(context, { strokeStyle: ink.muted, lineWidth: 1.5 });
  context.beginPath();
  for (const [along, across] of [[-2, -4], [2, 0], [-2, 4]]) {
    const [dx, dy] = group.isOpen ? [across, along] : [along, across];
    context.lineTo(MARGIN + 4 + dx, middle + dy);
  }
  context.stroke();
  const used = surface.write(group.label, INDENT, middle, { colour: ink.text, size: 12, weight: 600 });
  const hasVanished = group.has_vanished;
  const aside = { colour: hasVanished ? ink.danger : ink.muted, room: view.left - INDENT - used - 16 };
  surface.write(hasVanished ? "no exit record" : (group.aside ?? ""), INDENT + used + 8, middle, aside);
  if (group.isOpen && group.command) {
    const text = group.rank === null ? group.command : `pid ${group.pid} · ${group.command}`;
    surface.write(text, view.left + 4, middle, { room: view.right - view.left - 8 });
  }
}

function paintRowLabel(surface, { view }, { row, rowIndex }, middle) {
  const { track } = row;
  if (rowIndex === 0) {
    const used = surface.write(String(track.tid ?? ""), view.left - 12, middle, { align: "right" });
    const room = view.left - INDENT - used - 20;
    surface.write(track.name || "thread", INDENT, middle, { colour: ink.text, size: 12, room });
  } else if (ROW_LABELS[row.kind] && track.rows[rowIndex - 1].kind !== row.kind) {
    surface.write(ROW_LABELS[row.kind], view.left - 12, middle, { align: "right" });
  }
}

function paintGaps(surface, { view }, { group, height, isHeading }, top) {
  for (const { from_ns: from, to_ns: to, cause } of group.gaps) {
    const [left, right] = [view.clampedX(from), view.clampedX(to)];
    if (right === left) continue;
    const colour = cause.startsWith("paused") ? ink.muted : ink.warning;
    surface.box(colour, left, top, Math.max(right - left, 1), height, 0.13);
    if (isHeading) surface.write(cause, right - 6, top + height / 2, { colour, align: "right", room: right - left - 12 });
  }
}

/** One line, or two. The last words say what is counted, so it is the first line that may be cut. */
function wrapLabel(surface, text, room) {
  const words = text.split(" ");
  const cut = words.findIndex((_, at) => surface.measure(words.slice(at).join(" "), 12) <= room);
  return cut > 0 ? [words.slice(0, cut).join(" "), words.slice(cut).join(" ")] : [text];
}

function paintCounterLine(surface, { view }, { counter, height }, top) {
  const [, name, remark] = counter.name.match(/^(.*?)(?: \(([^()]*)\))?$/s);
  const [peak, room] = [formatQuantity(counter.peak, counter.unit), view.left - INDENT - 8];
  const style = { colour: ink.text, size: 12, room };
  if (counter.values.length > 1) {
    const lines = wrapLabel(surface, name, room);
    const y = (at) => top + height / 2 + LABEL_LEADING * (at - lines.length / 2);
    lines.forEach((line, at) => surface.write(line, INDENT, y(at), style));
    surface.write([`peak ${peak}`, remark].filter(Boolean).join(" · "), INDENT, y(lines.length), { room });
    paintCounter(surface, view, counter, { top: top + 6, height: height - 7 });
  } else {
    surface.write(name, INDENT, top + height / 2, style);
    surface.write([`constant at ${peak}`, remark].filter(Boolean).join(" · "), view.left + 4, top + height / 2);
  }
}

function paintLine(surface, scene, line, top) {
  const { row, counter, height } = line;
  if (line.isHeading) paintHeading(surface, scene, line, top);
  paintGaps(surface, scene, line, top);
  if (line.isRuled) surface.box(ink.grid, 0, top + height - 1, surface.width, 1);
  if (row && line.isHeading) {
    paintRow(surface, scene, row, top + 4, height - 9);
  } else if (row) {
    paintRowLabel(surface, scene, line, top + height / 2);
    paintRow(surface, scene, row, top, height - 1);
  } else if (counter) {
    paintCounterLine(surface, scene, line, top);
  }
}

export function paintScene(surface, scene, scrollTop) {
  const { view, model, brush } = scene;
  [view.left, view.right] = [surface.width < 900 ? 150 : 200, surface.width - MARGIN];
  paintGrid(surface, view, 0, surface.height);
  for (let at = model.lineAt(scrollTop); at < model.lines.length; at++) {
    const top = AXIS_HEIGHT + model.lines[at].top - scrollTop;
    if (top > surface.height) break;
    paintLine(surface, scene, model.lines[at], top);
  }
  surface.box(ink.card, 0, 0, surface.width, AXIS_HEIGHT);
  surface.box(ink.line, 0, AXIS_HEIGHT - 1, surface.width, 1);
  paintAxis(surface, view, 0);
  const span = brush ? `${formatDuration(Math.abs(brush[1] - brush[0]))} chosen` : `${formatDuration(view.span)} in view`;
  surface.write(span, MARGIN, AXIS_HEIGHT / 2);
  if (brush) {
    const [left, right] = brush.map((time) => view.clampedX(time));
    surface.box(ink.accent, left, 0, right - left, surface.height, 0.16);
  }
}
