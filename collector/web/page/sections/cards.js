// The cards at the top. Each answers one question, and leads to the section that has the evidence.

import { element } from "../dom.js";

const CARD_ORDER = ["open", "statistics", "steps", "ranks", "memory", "notes"];

function card({ label, value, text, tone }, section) {
  const parts = [element("h3", label), element("strong", { title: value }, value), element("p", { title: text }, text)];
  return section ? element(`a.card.answer.${tone}`, { href: `#${section.id}` }, parts) : element(`div.card.answer.${tone}`, parts);
}

export function cards(data, sections) {
  const cardsOf = (id) => (data[id]?.cards ?? []).filter(Boolean).map((each) => card(each, sections.find((section) => section.id === id)));
  return element("div.answers", CARD_ORDER.flatMap(cardsOf));
}
