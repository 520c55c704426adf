// Numbers, times and codes as text. An unknown value never reads as a number.

export const UNKNOWN = "unknown";

export const formatter = (options) => {
  const format = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? UNKNOWN : format.format(value).replace("-", "−"));
};

/** Like `formatter`, but with an exponent where digits would run on. */
export function figure(options) {
  const plain = formatter(options);
  const scientific = formatter({ ...options, notation: "scientific" });
  return (value) => (value && Math.abs(Math.log10(Math.abs(value))) > 7 ? scientific : plain)(value);
}

export const count = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const roughly = figure({ maximumSignificantDigits: 2 });
export const amount = figure({ maximumSignificantDigits: 3 });
export const exact = figure({ maximumSignificantDigits: 15 });
export const cost = figure({
  maximumSignificantDigits: 6,
  maximumFractionDigits: 2,
  roundingPriority: "morePrecision",
});
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Without the noise that binary fractions add, which would otherwise be rounded outward. */
export const tidy = (number) => Number(number.toPrecision(12));

export const exactShare = (fraction) => `${exact(tidy(100 * fraction))}%`;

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

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds, format = amount) {
  const units = Object.entries({ day: 86_400, hour: 3_600, minute: 60 });
  const [unit, size] = units.find(([, length]) => seconds >= 2 * length || seconds === length) ?? ["second", 1];
  const number = format(seconds / size);
  return `${number} ${unit}${number === "1" ? "" : "s"}`;
}

export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** The service's messages start in lower case. A field's name, as in `delta: …`, stays so. */
export const asSentence = (text) => (/^[a-z]+ /.test(text) ? capitalized(text) : text);

/** A code such as `near_tie`, as words. */
export const spaced = (code) => code.replaceAll("_", " ");

/** Without case or accents, so that istanbul finds İstanbul. */
export const folded = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replaceAll("ı", "i")
    .replace(/\p{Mn}/gu, "");
