// A canvas that stays sharp, and repaints at most once a frame when its size, its theme or its subject changes.

import { element } from "./dom.js";
import { ink, onThemeChange } from "./theme.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

export class Surface {
  /** `paint(surface)` draws in CSS pixels. With no `height`, the style sheet gives one. */
  constructor({ label, height, paint }) {
    this.canvas = element("canvas", { role: "img", "aria-label": label });
    this.context = this.canvas.getContext("2d");
    this.paint = paint;
    if (height) this.setHeight(height);
    new ResizeObserver(() => this.#paintNow()).observe(this.canvas);
    onThemeChange(() => this.repaint());
  }

  setHeight(height) {
    this.canvas.style.height = `${height}px`;
  }

  repaint() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.#paintNow();
    });
  }

  #paintNow() {
    const { canvas, context } = this;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    const [width, height] = [this.width, this.height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, this.width, this.height);
    context.textBaseline = "middle";
    if (this.width > 0) this.paint(this);
  }

  /** `find(x, y)` gives what is at a point: `{title, pairs}` for the tooltip, and perhaps an `activate`. */
  explain(find) {
    this.canvas.addEventListener("pointermove", (event) => {
      const found = find(event.offsetX, event.offsetY);
      this.canvas.style.cursor = found?.activate ? "pointer" : "";
      showTooltip(event, found);
    });
    this.canvas.addEventListener("pointerleave", hideTooltip);
    this.canvas.addEventListener("click", (event) => find(event.offsetX, event.offsetY)?.activate?.());
  }

  box(colour, x, y, width, height, alpha = 1) {
    this.context.fillStyle = colour;
    this.context.globalAlpha = alpha;
    this.context.fillRect(x, y, width, height);
    this.context.globalAlpha = 1;
  }

  outline(colour, x, y, width, height) {
    Object.assign(this.context, { strokeStyle: colour, lineWidth: 2 });
    this.context.strokeRect(x, y, width, height);
  }

  #setFont(size, weight) {
    this.context.font = `${weight} ${size}px ${ink.font}`;
  }

  measure(text, size) {
    this.#setFont(size, 400);
    return this.context.measureText(text).width;
  }

  /** Writes one line, cut to `room` pixels, and returns its width. */
  write(text, x, y, { colour = ink.muted, room = Infinity, align = "left", size = 11, weight = 400 } = {}) {
    const { context } = this;
    this.#setFont(size, weight);
    Object.assign(context, { fillStyle: colour, textAlign: align });
    let shown = text;
    let { width } = context.measureText(shown);
    for (let length = text.length; width > room; ) {
      length = Math.min(length - 1, Math.floor((length * room) / width));
      if (length < 3) return 0;
      shown = `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;
      ({ width } = context.measureText(shown));
    }
    context.fillText(shown, x, y);
    return width;
  }
}
