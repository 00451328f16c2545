// The mouse, touch and keyboard on the timeline.

import { hideTooltip, showTooltip } from "../tooltip.js";
import { AXIS_HEIGHT } from "./axis.js";

const DRAG_PX = 4;
const WHEEL_LINE_PX = 16;
export const ZOOM_STEP = 1.5;

function listenToPointer(timeline) {
  const { view, scroller } = timeline;
  const { canvas } = timeline.surface;
  let drag = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const { offsetX: x, offsetY: y } = event;
    drag = { x, y, origin: view.time(x), isBrush: y < AXIS_HEIGHT || event.shiftKey, hasMoved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    const { offsetX: x, offsetY: y } = event;
    timeline.pointerX = x >= view.left ? x : null;
    if (!drag) {
      const found = timeline.find(x, y);
      canvas.style.cursor = y < AXIS_HEIGHT ? "col-resize" : found.bar || found.group ? "pointer" : "grab";
      showTooltip(event, found.details);
    } else if (drag.hasMoved || Math.hypot(x - drag.x, y - drag.y) > DRAG_PX) {
      hideTooltip();
      if (drag.isBrush) {
        timeline.setBrush([drag.origin, view.time(x)]);
      } else {
        canvas.style.cursor = "grabbing";
        view.pan(drag.x - x);
        scroller.scrollTop += drag.y - y;
      }
      Object.assign(drag, { x, y, hasMoved: true });
    }
  });
  canvas.addEventListener("pointerup", (event) => {
    if (timeline.brush) view.show(Math.min(...timeline.brush), Math.max(...timeline.brush));
    else if (drag && !drag.hasMoved) timeline.choose(timeline.find(event.offsetX, event.offsetY));
  });
  canvas.addEventListener("lostpointercapture", () => {
    drag = null;
    timeline.setBrush(null);
  });
  canvas.addEventListener("pointerleave", () => {
    timeline.pointerX = null;
    hideTooltip();
  });
  canvas.addEventListener("dblclick", (event) => {
    if (timeline.selected && event.offsetX >= view.left) timeline.showBar(timeline.selected);
  });
}

/** A plain wheel is left to scroll. Browsers report a pinch as a wheel with Ctrl held. */
function onWheel({ view }, event) {
  const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PX;
  const [dx, dy] = [event.deltaX * scale, event.deltaY * scale];
  if (event.ctrlKey || event.metaKey) {
    view.zoom(Math.exp(Math.max(-50, Math.min(dy, 50)) / 100), view.time(Math.max(event.offsetX, view.left)));
  } else if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) {
    view.pan(dx || dy);
  } else {
    return;
  }
  hideTooltip();
  event.preventDefault();
}

function onKey(timeline, event) {
  const { view, pointerX, selected } = timeline;
  const anchor = pointerX === null ? undefined : view.time(pointerX);
  const stride = (view.right - view.left) / 8;
  const actions = [
    [["w", "+", "="], () => view.zoom(1 / ZOOM_STEP, anchor)],
    [["s", "-"], () => view.zoom(ZOOM_STEP, anchor)],
    [["a", "arrowleft"], () => view.pan(-stride)],
    [["d", "arrowright"], () => view.pan(stride)],
    [["0"], () => view.reset()],
    [["f"], () => selected && timeline.showBar(selected)],
    [["escape"], () => timeline.select(null)],
  ];
  const [, action] = actions.find(([keys]) => keys.includes(event.key.toLowerCase())) ?? [];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  hideTooltip();
  action();
}

export function listenToGestures(timeline) {
  const { scroller, surface } = timeline;
  listenToPointer(timeline);
  surface.canvas.addEventListener("wheel", (event) => onWheel(timeline, event), { passive: false });
  scroller.addEventListener("scroll", () => surface.repaint());
  addEventListener("keydown", (event) => {
    const isAddressed = event.target === scroller || (scroller.matches(":hover") && !event.target.matches("input"));
    if (isAddressed) onKey(timeline, event);
  });
}
