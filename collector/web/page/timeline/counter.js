// Draws a quantity over time: a program's counter, a pool's usage, or a host's.

import { bisect } from "../bisect.js";
import { ink } from "../theme.js";

/** The index of the point that holds at `time`, or -1 before the first. */
export const pointAt = ({ times }, time) => bisect(times.length, (at) => times[at] > time) - 1;

/** Fills the area between a counter and zero, on a scale up to `ceiling`. Each pixel shows the highest value in it. */
export function paintCounter({ context }, view, counter, { top, height, ceiling = counter.peak, colour = ink.accent }) {
  const { times, values, floor } = counter;
  const end = Math.min(view.to, counter.end_ns);
  let at = Math.max(pointAt(counter, view.from), 0);
  if (!(times[at] <= end) || end < view.from) return;
  const [left, right] = [Math.floor(view.clampedX(times[at])), view.clampedX(end)];
  const y = (value) => top + height * (1 - (value - floor) / (Math.max(ceiling, 0) - floor || 1));
  context.beginPath();
  for (let x = left; x <= right; x++) {
    let highest = values[at];
    while (times[at + 1] <= view.time(x + 1)) highest = Math.max(highest, values[++at]);
    context.lineTo(x, y(highest));
    context.lineTo(x + 1, y(highest));
  }
  Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: 1, lineJoin: "round" });
  context.stroke();
  context.lineTo(right, y(0));
  context.lineTo(left, y(0));
  context.globalAlpha = 0.18;
  context.fill();
  context.globalAlpha = 1;
}
