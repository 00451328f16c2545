// The flame graph: every call path, as wide as its time.

import { button, element, footnote, section } from "../dom.js";
import { formatCount, formatDuration, formatName, formatShare, plural } from "../format.js";
import { Surface } from "../surface.js";
import { colourIndex, ink } from "../theme.js";

const FRAME_HEIGHT = 22;

/**
 * The nodes come depth first. Each gets its parent, and its offset and size in nanoseconds. Tasks that run at once
 * can take longer together than the range that made them, which is then as wide as they are.
 */
function placeFrames({ nodes, total_ns: total }) {
  const root = { name: "all threads", depth: 0, total_ns: total, offset: 0, used: 0, inner: 0 };
  const path = [root];
  const frames = nodes.map((node) => {
    const frame = { ...node, parent: path[node.depth], depth: node.depth + 1, used: 0, inner: 0 };
    path[frame.depth] = frame;
    return Object.assign(frame, { colour: colourIndex(node.name) });
  });
  for (const frame of [root, ...frames].reverse()) {
    frame.size = Math.max(frame.total_ns, frame.inner);
    if (frame.parent) frame.parent.inner += frame.size;
  }
  for (const frame of frames) {
    frame.offset = frame.parent.offset + frame.parent.used;
    frame.parent.used += frame.size;
  }
  return [root, ...frames];
}

function frameDetails(frame, root) {
  const pairs = [
    ["Total", `${formatDuration(frame.total_ns)} (${formatShare(frame.total_ns, root.size)})`],
    ["With its tasks", frame.size > frame.total_ns && formatDuration(frame.size)],
    ["Self", frame.parent && formatDuration(frame.self_ns)],
    ["Count", frame.parent && formatCount(frame.count)],
    ["Domain", frame.domain],
  ];
  return { title: formatName(frame.name), pairs };
}

export function flameSection({ flame }) {
  if (flame.nodes.length === 0) return null;
  const frames = placeFrames(flame);
  const [root] = frames;
  let focus = root;
  const extent = (frame, width) =>
    [frame.offset, frame.offset + frame.size].map(
      (ns) => width * Math.min(Math.max((ns - focus.offset) / (focus.size || 1), 0), 1),
    );
  const paint = (surface) => {
    for (const frame of frames) {
      const [left, right] = extent(frame, surface.width);
      const [width, top] = [right - left, frame.depth * FRAME_HEIGHT];
      if (width < 0.3) continue;
      const isAbove = frame === root || frame.depth < focus.depth;
      const fill = isAbove ? ink.grid : ink.palette[frame.colour];
      surface.box(fill, left, top, width > 2 ? width - 1 : width, FRAME_HEIGHT - 1);
      if (width < 26) continue;
      const [colour, middle] = [isAbove ? ink.text : ink["on-bar"], top + FRAME_HEIGHT / 2];
      const used = surface.write(formatName(frame.name), left + 5, middle, { colour, room: width - 10, size: 12 });
      if (width - used < 50) continue;
      surface.context.globalAlpha = 0.65;
      surface.write(formatShare(frame.size, root.size), left + used + 12, middle, { colour });
      surface.context.globalAlpha = 1;
    }
  };
  const height = FRAME_HEIGHT * (1 + Math.max(...frames.map((frame) => frame.depth)));
  const surface = new Surface({ label: "Flame graph", height, paint });
  const zoomTo = (frame) => {
    focus = frame;
    surface.repaint();
  };
  surface.explain((x, y) => {
    const holdsPoint = (each) => each.depth === Math.floor(y / FRAME_HEIGHT) && extent(each, surface.width)[1] > x;
    const frame = frames.find(holdsPoint);
    return frame && extent(frame, surface.width)[0] <= x && { ...frameDetails(frame, root), activate: () => zoomTo(frame) };
  });
  const lead = "Each path of nested ranges, as wide as its time over all threads. Click one to widen it.";
  const tools = [button("Fit", "Show every path", () => zoomTo(root))];
  const note = flame.omitted > 0 && `Left out: ${plural(flame.omitted, "narrow or deep path")}. Their time is in their parents.`;
  return section({ id: "flame", title: "Flame graph", lead, tools }, element("div.panel.table", surface.canvas), footnote(note));
}
