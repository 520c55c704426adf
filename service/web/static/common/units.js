// A reward's figures in its own units: rates as percentages, and their differences as points.

import { exact, exactShare, figure, formatter, tidy, UNKNOWN } from "./format.js";

const MOST_DECIMALS = 8;
const WIDEST_RATIO = 2; // between a relative lift's limits; past this, it says next to nothing

const decimalsFor = (step) => Math.max(Math.ceil(-Math.log10(step)), 0);

/** Formats with these decimals. A range is rounded outward, and so never reads narrower. */
function formats(decimals, factor, suffix, signDisplay) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const [near, down, up] = ["halfExpand", "floor", "ceil"].map((roundingMode) => {
    const format =
      decimals > MOST_DECIMALS
        ? figure({ maximumSignificantDigits: 6, signDisplay, roundingMode })
        : formatter({ ...digits, signDisplay, roundingMode });
    return (number) => (number == null ? UNKNOWN : format(tidy(factor * number)) + suffix);
  });
  const range = ({ lower, upper }) => (lower == null && upper == null ? UNKNOWN : `${down(lower)} to ${up(upper)}`);
  return [near, range];
}

/** With enough decimals to show a difference of about `span`. */
export function unitsOf({ model }, span) {
  const isRate = model === "bernoulli";
  const factor = isRate ? 100 : 1;
  const decimals = isRate ? Math.max(decimalsFor(10 * span), 1) : decimalsFor(span / 30);
  const [value, interval] = formats(decimals, factor, isRate ? "%" : "", "negative");
  const [signed, signedRange] = formats(decimals, factor, "", "exceptZero");
  // A range names its unit too, since it can stand beside a relative lift in percent.
  const withUnit = (text) => (isRate && text !== UNKNOWN ? `${text} points` : text);
  const gap = (number) => withUnit(signed(number));
  const range = (limits) => withUnit(signedRange(limits));
  return { value, interval, gap, range };
}

/** The units for two values and their `difference`, which may be null. */
export function unitsFor(reward, difference, value) {
  const width = difference?.lower == null || difference.upper == null ? 0 : difference.upper - difference.lower;
  const span = Math.max(Math.abs(difference?.value ?? 0), width / 4);
  return unitsOf(reward, span || Math.abs(value ?? 0) / 5 || 1);
}

/** A difference as a share of the other value: `{ gap, range }`, or null if that is unknown. */
export function relativeOf({ relative, relative_lower: lower, relative_upper: upper }) {
  if (relative == null || lower == null || upper - lower > WIDEST_RATIO) return null;
  const span = Math.max(Math.abs(relative), (upper - lower) / 4) || 1;
  const [gap, range] = formats(decimalsFor(10 * span), 100, "%", "exceptZero");
  return { gap: gap(relative), range: range({ lower, upper }) };
}

/** A tolerance, as it was set. */
export function tolerance({ model }, size) {
  if (model !== "bernoulli") return exact(size);
  return `${exact(tidy(100 * size))} point${tidy(100 * size) === 1 ? "" : "s"}`;
}

/** An experiment's own tolerance, or null. */
export function toleranceOf({ reward, epsilon, relative_epsilon }) {
  if (relative_epsilon) return `${exactShare(relative_epsilon)} of the baseline’s value`;
  return epsilon > 0 ? tolerance(reward, epsilon) : null;
}
