// Light and dark, and the colours that the canvases paint with.

/**
 * Reasons take these OKLCH hues by rank: green for running, amber for the run queue, and then in the
 * order of their size. Each further round of them is darker.
 */
const HUES = [150, 85, 250, 25, 310, 200, 55, 350, 280, 120];

export class Theme {
  dark = false;
  /** What page.css says, for the canvases. */
  css = {
    card: "",
    line: "",
    wash: "",
    text: "",
    muted: "",
    accent: "",
    path: "",
    sans: "",
    mono: "",
  };

  #system = matchMedia("(prefers-color-scheme: dark)");

  /** @param {() => void} onChange of the system's own choice */
  constructor(onChange) {
    this.#system.addEventListener("change", onChange);
  }

  /** @param {string} name "light" or "dark"; anything else follows the system */
  choose(name) {
    const dark = name === "dark" || (name !== "light" && this.#system.matches);
    if (dark === this.dark && this.css.card) return;
    this.dark = dark;
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    const style = getComputedStyle(document.documentElement);
    for (const key of /** @type {(keyof Theme["css"])[]} */ (Object.keys(this.css))) {
      this.css[key] = style.getPropertyValue(`--${key}`);
    }
  }

  /**
   * A reason's colour in bars and on the timeline.
   * @param {number} rank
   */
  solid(rank) {
    return rank < 0 ? this.#neutral(false) : tint(rank, 68, 0.14);
  }

  /**
   * A frame's colour, behind text.
   * @param {number} rank of its reason, or -1 where it has several
   * @param {boolean} kernel
   */
  frame(rank, kernel) {
    if (rank < 0) return this.#neutral(kernel);
    if (this.dark) return kernel ? tint(rank, 37, 0.045) : tint(rank, 52, 0.11);
    return kernel ? tint(rank, 93, 0.032) : tint(rank, 84, 0.105);
  }

  /**
   * Red for growth and blue for shrinkage.
   * @param {number} change from -1 to 1
   */
  change(change) {
    const strength = Math.abs(change);
    if (strength < 0.05) return this.#neutral(false);
    const lightness = this.dark ? 38 + 12 * strength : 88 - 12 * strength;
    return `oklch(${lightness}% ${0.02 + 0.12 * strength} ${change > 0 ? 25 : 250})`;
  }

  /** @param {boolean} faint */
  #neutral(faint) {
    const [strong, weak] = this.dark ? [29, 21] : [85, 92];
    return `hsl(222 ${this.dark ? 14 : 22}% ${faint ? weak : strong}%)`;
  }
}

/**
 * @param {number} rank
 * @param {number} lightness
 * @param {number} chroma
 */
function tint(rank, lightness, chroma) {
  const round = Math.floor(rank / HUES.length);
  return `oklch(${lightness - 8 * round}% ${chroma} ${HUES[rank % HUES.length] + 14 * round})`;
}
