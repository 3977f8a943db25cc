// Light and dark, and the colours that the canvases paint with.

/** Reasons take these OKLCH hues in the order of their size. */
const HUES = [50, 250, 160, 310, 90, 5, 205, 130, 280, 28];

export class Theme {
  dark = false;
  /** What page.css says, for the canvases. */
  css = { card: "", line: "", wash: "", text: "", muted: "", accent: "", sans: "", mono: "" };

  /** @param {() => void} onChange */
  constructor(onChange) {
    const system = matchMedia("(prefers-color-scheme: dark)");
    this.#apply(system.matches);
    this.onChange = onChange;
    system.addEventListener("change", () => this.set(system.matches));
  }

  /** @param {boolean} dark */
  set(dark) {
    this.#apply(dark);
    this.onChange();
  }

  /** @param {boolean} dark */
  #apply(dark) {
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
    return `oklch(${this.dark ? "68% 0.125" : "69% 0.14"} ${HUES[rank % HUES.length]})`;
  }

  /**
   * A frame's colour, behind text.
   * @param {number} rank of its reason, or -1 where it has several
   * @param {boolean} kernel
   */
  frame(rank, kernel) {
    if (rank < 0) return this.#neutral(kernel);
    const [user, system] = this.dark ? ["52% 0.115", "35% 0.045"] : ["82% 0.1", "93% 0.032"];
    return `oklch(${kernel ? system : user} ${HUES[rank % HUES.length]})`;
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
