// Elements are built from text nodes only, so no name can become markup.

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * A name, a figure, and a bar under both.
 * @param {{name: string, figure: string, share: number, color?: string}} row
 */
export function shareCells({ name, figure, share, color }) {
  const label = element("span", "name", name);
  const bar = element("span", "bar");
  label.title = name;
  bar.style.setProperty("--share", `${100 * share}%`);
  if (color) bar.style.setProperty("--color", color);
  return [label, element("span", "muted", figure), bar];
}

/**
 * @param {MouseEvent} event
 * @param {string[]} lines
 */
export function showTooltip(event, lines) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...lines.map((line) => element("div", "", line)));
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const { width, height } = tooltip.getBoundingClientRect();
  const below = event.clientY + 18;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - width - 8))}px`;
  tooltip.style.top = `${below + height < innerHeight ? below : event.clientY - height - 10}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}

/**
 * Tells a screen reader what a canvas has selected.
 * @param {string[]} lines
 */
export function speak(lines) {
  byId("spoken").textContent = lines.join(". ");
}
