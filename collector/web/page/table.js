// A sortable table that adds its rows a page at a time.

import { button, element } from "./dom.js";
import { formatBytes, formatCount, formatDuration, formatInstant, formatName } from "./format.js";
import { swatch } from "./theme.js";

const PAGE_ROWS = 200;
const COLLATOR = new Intl.Collator("en", { numeric: true });

const NUMBER_FORMATS = { number: String, count: formatCount, duration: formatDuration, size: formatBytes, instant: (ns) => formatInstant(ns, ns / 1000) };

export const nameCell = (name) => [swatch(name), formatName(name)];

/** How to sort and draw one of a view's columns. The column of names takes the spare width. */
function tableColumn([key, title, unit]) {
  const kind = unit in NUMBER_FORMATS ? "" : unit === "name" ? "wide" : "text";
  const format = unit === "name" ? nameCell : (NUMBER_FORMATS[unit] ?? String);
  return { key, title, kind, value: (row) => row[key] ?? (kind ? "" : 0), cell: (row) => (row[key] === null ? "" : format(row[key])) };
}

export class Table {
  #limit = PAGE_ROWS;
  #admits = () => true;

  /** Takes a view's table. `custom` may give a column, by its key, another `cell(row)` or `kind`, or say it `isHidden`. */
  constructor({ columns: headings, rows }, { custom = {}, sortedBy, onChoose } = {}) {
    const columns = headings.map((heading) => ({ ...tableColumn(heading), ...custom[heading[0]] })).filter(({ isHidden }) => !isHidden);
    Object.assign(this, { columns, rows: [...rows], onChoose });
    this.heads = columns.map((column) => {
      const sorter = element("button", { type: "button", onclick: () => this.#sort(column) }, column.title);
      return element("th", { className: column.kind, scope: "col" }, sorter);
    });
    this.body = element("tbody");
    this.more = button("", "Show more rows", () => {
      this.#limit += 5 * PAGE_ROWS;
      this.#render();
    });
    this.empty = element("p.quiet", "No name matches.");
    const table = element("table", element("thead", element("tr", this.heads)), this.body);
    this.node = element("div.table", table, this.more, this.empty);
    if (sortedBy) this.#sort(columns.find(({ key }) => key === sortedBy));
    else this.#render();
  }

  filter(admits) {
    this.#admits = admits;
    this.#render();
  }

  /** Marks a row as the chosen one. */
  mark(row) {
    this.chosen = row;
    this.shown.forEach((each, at) => this.body.rows[at].setAttribute("aria-current", each === row));
  }

  #sort(column) {
    const head = this.heads[this.columns.indexOf(column)];
    const order = head.getAttribute("aria-sort");
    const isAscending = order ? order === "descending" : Boolean(column.kind);
    for (const each of this.heads) each.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
    const compare = column.kind ? COLLATOR.compare : (one, other) => one - other;
    this.rows.sort((one, other) => compare(column.value(one), column.value(other)) * (isAscending ? 1 : -1));
    this.#render();
  }

  #line(row) {
    const cells = this.columns.map(({ kind, cell, value }) =>
      element("td", { className: kind, title: kind ? value(row) : formatCount(value(row)) }, cell(row)),
    );
    if (!this.onChoose) return element("tr", cells);
    const onclick = () => {
      this.mark(row);
      this.onChoose(row);
    };
    return element("tr", { tabIndex: 0, onclick, onkeydown: (event) => event.key === "Enter" && onclick() }, cells);
  }

  #render() {
    const admitted = this.rows.filter(this.#admits);
    this.shown = admitted.slice(0, this.#limit);
    this.body.replaceChildren(...this.shown.map((row) => this.#line(row)));
    this.more.textContent = `Show more (${formatCount(admitted.length - this.shown.length)} left)`;
    this.more.hidden = admitted.length === this.shown.length;
    this.empty.hidden = admitted.length > 0;
    this.mark(this.chosen);
  }
}
