// Builds elements. Strings become text nodes, so nothing from a trace is ever read as markup.

/** `element("p.note", {title}, ...children)`. The properties are optional, and falsy children are skipped. */
export function element(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(properties)) {
    if (key === "style") Object.assign(node.style, value);
    else if (key.includes("-")) node.setAttribute(key, value);
    else node[key] = value;
  }
  node.append(...rest.flat().filter(Boolean));
  return node;
}

/** A titled card, which the navigation bar links to. */
export function section({ id, title, lead, tools = [] }, ...children) {
  const heading = element("div", element("h2", title), lead && element("p.lead", lead));
  const header = element("header", heading, element("div.tools", tools));
  return element("section.card", { id, "data-title": title }, header, ...children);
}

export function button(label, title, onclick) {
  return element("button", { type: "button", title, "aria-label": title, onclick }, label);
}

/** Buttons of which one is pressed, for pairs of a label and a value. `show` gets the first value at once. */
export function tabs(choices, show) {
  const buttons = choices.map(([label, value], at) =>
    button(label, label, () => {
      buttons.forEach((each, other) => each.setAttribute("aria-pressed", other === at));
      show(value);
    }),
  );
  buttons[0].click();
  return element("div.joined", buttons);
}

export function searchBox(placeholder, oninput) {
  const input = element("input", { type: "search", placeholder, "aria-label": placeholder, spellcheck: false });
  input.addEventListener("input", () => oninput(input.value.toLowerCase()));
  return input;
}

/** Pairs of a label and a value. Pairs with no value are skipped. */
export function facts(pairs) {
  const shown = pairs.filter(([, value]) => value);
  return element("dl.facts", shown.map(([label, value]) => element("div", element("dt", label), element("dd", value))));
}

/** A line under a chart or table. Falsy sentences are skipped, and with none there is no line. */
export function footnote(...sentences) {
  const text = sentences.filter(Boolean).join(" ");
  return text && element("p.footnote", text);
}
