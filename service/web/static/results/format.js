// Numbers and times as text. An unknown value never reads as a number.

export const UNKNOWN = "unknown";

const formatter = (options) => {
  const format = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? UNKNOWN : format.format(value).replace("-", "−"));
};

/** Like `formatter`, but with an exponent where digits would run on. */
function figure(options) {
  const plain = formatter(options);
  const scientific = formatter({ ...options, notation: "scientific" });
  return (value) => (value && Math.abs(Math.log10(Math.abs(value))) > 7 ? scientific : plain)(value);
}

export const count = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const roughly = figure({ maximumSignificantDigits: 2 });
export const amount = figure({ maximumSignificantDigits: 3 });
export const exact = figure({ maximumSignificantDigits: 15 });
export const signed = figure({ maximumSignificantDigits: 3, signDisplay: "exceptZero" });
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function share(fraction) {
  if (fraction == null) return UNKNOWN;
  if (fraction > 0 && fraction < 0.001) return "<0.1%";
  return `${fraction < 0.995 ? roughly(100 * fraction) : count(100 * fraction)}%`;
}

/** Rounded down, so that only the stop reads 100%. */
export const progress = (fraction) => `${Math.floor(100 * fraction + 1e-9)}%`;

/** 1 − delta, rounded down, so that it never reads higher than it is. */
export function confidence(delta) {
  const scale = 10 ** (Math.max(Math.ceil(-Math.log10(delta)), 2) + 2);
  return `${exact((100 * (scale - Math.ceil(delta * scale - 1e-6))) / scale)}%`;
}

export function interval({ lower, upper }, format) {
  return lower == null && upper == null ? UNKNOWN : `${format(lower)} to ${format(upper)}`;
}

/** One format for all the arms' means, with enough decimals to tell them apart. */
export function meanFormat(arms) {
  const means = arms.map((arm) => arm.mean).filter((mean) => mean != null);
  const widths = arms.map(({ lower, upper }) => (lower == null || upper == null ? 0 : upper - lower));
  const spans = [Math.max(...means) - Math.min(...means), ...widths].filter((span) => span > 0);
  const finest = spans.length ? Math.min(...spans) : Math.abs(means[0] ?? 0) || 1;
  const decimals = Math.max(Math.ceil(-Math.log10(finest / 30)), 0);
  if (decimals > 8) return figure({ maximumSignificantDigits: 6 });
  return formatter({
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    signDisplay: "negative",
  });
}

export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds) {
  const units = Object.entries({ day: 86_400, hour: 3_600, minute: 60 });
  const [unit, size] = units.find(([, length]) => seconds >= 2 * length) ?? ["second", 1];
  return `${amount(seconds / size)} ${unit}${seconds === size ? "" : "s"}`;
}

export function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}
