// Whatever makes the report less than the whole truth.

import { element, footnote, section } from "../dom.js";
import { plural } from "../format.js";

export function notesSection({ notes }) {
  if (notes.rows.length === 0) return null;
  const line = ({ severity, text }) => element("li", severity === "warning" && element("span.badge.warning", "Warning: "), text);
  const lead = "What to know about this recording before trusting its numbers.";
  const rest = footnote(notes.omitted > 0 && `Left out: ${plural(notes.omitted, "note")}.`);
  return section({ id: "notes", title: "Notes", lead }, element("ul.notes", notes.rows.map(line)), rest);
}
