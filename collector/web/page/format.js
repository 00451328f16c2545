// Numbers as people read them.

const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]];
const SIZE_UNITS = [[2 ** 40, "TiB"], [2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"]];
const GROUPED = new Intl.NumberFormat("en-US");

function scaled(value, units, smallest) {
  const unit = units.find(([size]) => value >= size * 0.9995);
  if (!unit) return `${Math.round(value)} ${smallest}`;
  const number = value / unit[0];
  return `${number.toFixed(number < 9.995 ? 2 : number < 99.95 ? 1 : 0)} ${unit[1]}`;
}

export function formatDuration(ns) {
  const seconds = Math.round(ns / 1e9);
  if (seconds < 600) return scaled(ns, TIME_UNITS, "ns");
  const [count, large, small] = seconds < 3600 ? [seconds, "m", "s"] : [Math.floor(seconds / 60), "h", "m"];
  return `${Math.floor(count / 60)}${large} ${String(count % 60).padStart(2, "0")}${small}`;
}

export const formatBytes = (bytes) => scaled(bytes, SIZE_UNITS, "B");
export const formatCount = (count) => GROUPED.format(count);

export function formatShare(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return `${percent.toFixed(percent < 9.95 ? 1 : 0)}%`;
}

export function plural(count, one, many = `${one}s`) {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/** A time since the job's start, with the digits that tell it from one `resolution` away. */
export function formatInstant(ns, resolution, largest = ns) {
  const [size, unit] = TIME_UNITS.find(([each]) => largest >= each) ?? [1, "ns"];
  const digits = Math.max(0, Math.ceil(Math.log10(size / Math.max(resolution, 1)) - 1e-9));
  return `${(ns / size).toFixed(digits)} ${unit}`;
}

export function formatQuantity(value, unit) {
  if (unit === "number") return Number.isSafeInteger(value) ? formatCount(value) : String(Number(value.toPrecision(6)));
  if (unit === "percent") return `${value.toFixed(value < 10 ? 1 : 0)}%`;
  return formatBytes(value) + (unit === "bytes_per_second" ? "/s" : "");
}

export const capitalise = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const formatName = (name) => (name === "" ? "(empty)" : name);

export function formatProcess({ rank, pid }) {
  return rank === null ? `pid ${pid}` : `rank ${rank}`;
}

/** The first of 1, 2, 5, 10, 20... that is at least `least`. */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}
