// The time axis, and the grid under it.

import { formatInstant, roundStep } from "../format.js";
import { ink } from "../theme.js";

export const AXIS_HEIGHT = 26;
const LEAST_TICK_PX = 105;

function ticks(view) {
  const step = roundStep(view.nsPerPixel * LEAST_TICK_PX);
  const first = Math.ceil(view.from / step);
  const length = Math.floor(view.to / step) - first + 1;
  const times = Array.from({ length }, (_, at) => (first + at) * step);
  return times.map((time) => ({ x: Math.round(view.x(time)), label: formatInstant(time, step, view.to) }));
}

export function paintGrid(surface, view, top, height) {
  for (const { x } of ticks(view)) surface.box(ink.grid, x, top, 1, height);
}

export function paintAxis(surface, view, top) {
  for (const { x, label } of ticks(view)) {
    surface.box(ink.line, x, top + 6, 1, AXIS_HEIGHT - 6);
    if (x + 7 * label.length < surface.width) surface.write(label, x + 5, top + AXIS_HEIGHT / 2);
  }
}
