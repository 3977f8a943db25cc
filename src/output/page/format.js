// Figures as the command line writes them.

/** @type {[number, string][]} */
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "us"],
];

/**
 * @param {number} ns
 * @param {number} [step] the smallest difference that must show
 */
export function formatDuration(ns, step) {
  const [size, unit] = TIME_UNITS.find(([least]) => ns >= least * 0.9995) ?? [1, "ns"];
  if (ns === 0) return step ? "0" : "0 s";
  const value = ns / size;
  const usual = size === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  const decimals = step ? Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)) : usual;
  return `${value.toFixed(decimals)} ${unit}`;
}

/** @param {{begin: number, end: number}} range */
export function formatRange({ begin, end }) {
  return [begin, end].map((ns) => formatDuration(ns, (end - begin) / 100)).join(" to ");
}

/** @param {number} count */
export function formatCount(count) {
  return Math.round(count).toLocaleString("en-US");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCountOf(count, noun) {
  return `${formatCount(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return part && percent < 0.95 ? "<1%" : `${percent.toFixed(0)}%`;
}

/**
 * @param {number} change
 * @param {(amount: number) => string} format
 */
export function formatChange(change, format) {
  return (change > 0 ? "+" : change < 0 ? "−" : "") + format(Math.abs(change));
}

/** @param {number} change */
export function changeClass(change) {
  return change > 0 ? "grew" : change < 0 ? "shrank" : "";
}
