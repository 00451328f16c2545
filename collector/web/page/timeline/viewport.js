// The stretch of time in view, and where it lies on the canvas.

const NARROWEST_NS = 20;

export class Viewport {
  constructor(first, last, onChange) {
    this.first = first;
    this.last = Math.max(last, first + NARROWEST_NS);
    [this.from, this.to] = [this.first, this.last];
    [this.left, this.right] = [0, 1];
    this.onChange = onChange;
  }

  get span() {
    return this.to - this.from;
  }

  get nsPerPixel() {
    return this.span / (this.right - this.left);
  }

  x(time) {
    return this.left + (time - this.from) / this.nsPerPixel;
  }

  /** The same, held to the plot. */
  clampedX(time) {
    return Math.min(Math.max(this.x(time), this.left), this.right);
  }

  time(x) {
    return this.from + (x - this.left) * this.nsPerPixel;
  }

  #limit(span) {
    // Far from zero, a double cannot tell nearby nanoseconds apart.
    return Math.min(Math.max(span, NARROWEST_NS, this.last * 1e-13), this.last - this.first);
  }

  show(from, to) {
    const span = this.#limit(to - from);
    this.from = Math.max(Math.min((from + to - span) / 2, this.last - span), this.first);
    this.to = this.from + span;
    this.onChange();
  }

  /** Shows a stretch with some of its surroundings. */
  frame(from, to) {
    const margin = (to - from) / 4 || this.span / 2;
    this.show(from - margin, to + margin);
  }

  reset() {
    this.show(this.first, this.last);
  }

  /** Multiplies the span by `factor`, keeping `anchor` where it is. */
  zoom(factor, anchor = this.from + this.span / 2) {
    const span = this.#limit(this.span * factor);
    const from = anchor - ((anchor - this.from) * span) / this.span;
    this.show(from, from + span);
  }

  pan(pixels) {
    const shift = pixels * this.nsPerPixel;
    this.show(this.from + shift, this.to + shift);
  }
}
