// Light and dark, and the colours of names. The style sheet owns every other colour.

import { element } from "./dom.js";

const INKS = ["card", "band", "text", "muted", "line", "grid", "accent", "danger", "warning", "on-bar", "nameless", "font"];
const HUES = 24;
const SHADES = 2;
export const NO_COLOUR = HUES * SHADES;
/** Chosen so that the usual phases of a training step get hues far apart. */
const COLOUR_SEED = 279649;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const themeListeners = [];

/** The style sheet's variables, for canvases, and in `palette` the colour of each `colourIndex`. */
export const ink = {};

function applyTheme(isDark) {
  const root = document.documentElement;
  root.dataset.theme = isDark ? "dark" : "light";
  const style = getComputedStyle(root);
  for (const name of INKS) ink[name] = style.getPropertyValue(`--${name}`).trim();
  const isPerceptual = CSS.supports("color", "oklch(0 0 0)");
  ink.palette = Array.from({ length: HUES * SHADES }, (_, index) => {
    const hue = (index % HUES) * (360 / HUES);
    const lightness = (isDark ? 70 : 78) + (index < HUES ? 0 : 8);
    const chroma = index < HUES ? 0.105 : 0.075;
    return isPerceptual ? `oklch(${lightness}% ${chroma} ${hue})` : `hsl(${hue}, 55%, ${lightness - 8}%)`;
  });
  ink.palette[NO_COLOUR] = ink.nameless;
  ink.palette.forEach((colour, index) => root.style.setProperty(`--name-${index}`, colour));
  for (const listener of themeListeners) listener();
}

export function followSystemTheme() {
  applyTheme(prefersDark.matches);
  prefersDark.addEventListener("change", () => applyTheme(prefersDark.matches));
}

export const toggleTheme = () => applyTheme(document.documentElement.dataset.theme !== "dark");
export const onThemeChange = (listener) => themeListeners.push(listener);

/** It depends on the name's letters alone, so `step 7` has the colour of `step 8`, in every report. */
export function colourIndex(name) {
  let hash = COLOUR_SEED;
  for (const letter of name.replace(/0x[\da-f]+|[\d#]+/gi, "")) {
    hash = Math.imul(hash ^ letter.codePointAt(0), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return (hash >>> 0) % (HUES * SHADES);
}

export const nameColour = (name) => `var(--name-${colourIndex(name)})`;
export const swatch = (name) => element("span.swatch", { style: { background: nameColour(name) } });
