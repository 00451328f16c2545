// The one box of details that follows the pointer.

import { element, facts } from "./dom.js";

const TOOLTIP_GAP = 14;
const tooltip = element("div.tooltip", { role: "tooltip", hidden: true });

export function hideTooltip() {
  tooltip.hidden = true;
}

/** Shows `{title, pairs}` beside the pointer, or hides the box if there are no details. */
export function showTooltip(event, details) {
  tooltip.hidden = !details;
  if (!details) return;
  tooltip.replaceChildren(element("strong", details.title), facts(details.pairs));
  if (!tooltip.isConnected) document.body.append(tooltip);
  const place = (pointer, size, limit) =>
    Math.max(0, pointer + TOOLTIP_GAP + size < limit ? pointer + TOOLTIP_GAP : pointer - TOOLTIP_GAP - size);
  const x = place(event.clientX, tooltip.offsetWidth, document.documentElement.clientWidth);
  const y = place(event.clientY, tooltip.offsetHeight, innerHeight);
  tooltip.style.transform = `translate(${x}px, ${y}px)`;
}

addEventListener("scroll", hideTooltip, true);
