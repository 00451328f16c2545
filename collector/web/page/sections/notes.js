// Whatever makes the report less than the whole truth.

import { element, footnote, section } from "../dom.js";
import { capitalise, plural } from "../format.js";

function noteLine({ severity, text }) {
  const parts = capitalise(text).split(/`(mstx [^`]*)`/).map((part, at) => (at % 2 ? element("code", part) : part));
  return element("li", severity === "warning" && element("span.badge.warning", "Warning: "), parts);
}

export function notesSection({ notes }) {
  if (notes.rows.length === 0) return null;
  const lead = "What to know about this recording before trusting its numbers.";
  const rest = footnote(notes.omitted > 0 && `Left out: ${plural(notes.omitted, "note")}.`);
  return section({ id: "notes", title: "Notes", lead }, element("ul.notes", notes.rows.map(noteLine)), rest);
}
