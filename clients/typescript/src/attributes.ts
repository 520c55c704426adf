/** A visitor's attributes, less any that would fail the request and so cost the page its action. */

import type { Drops } from "./drops.js";
import type * as wire from "./wire.js";

const MOST_ATTRIBUTES = 100;
const LONGEST_TEXT = 200; // characters of a name or a value
const SENDABLE_TEXT = new RegExp(`^[^\\0\\p{Surrogate}]{0,${LONGEST_TEXT}}$`, "u");

/** Null and undefined are missing values. */
export type Attributes = Readonly<
  Record<string, string | number | bigint | boolean | null | undefined>
>;

/** The log names what is left out, and never its value. */
export function sendable(given: Attributes | undefined, drops: Drops): wire.Attributes {
  const kept = new Map<string, wire.Attributes[string]>();
  for (const [name, value] of entriesOf(given, drops)) {
    if (value == null) continue;
    if (kept.size === MOST_ATTRIBUTES) {
      const detail = `only the first ${MOST_ATTRIBUTES} are sent`;
      drops.warn("left out attributes", "too_many_attributes", detail);
      break;
    }
    const [text, plainValue] = [textOf(name), plain(value)];
    if (text && plainValue !== undefined) {
      kept.set(text, plainValue);
    } else {
      const need = `a finite number, or text of at most ${LONGEST_TEXT} characters`;
      drops.warn("left out an attribute", "invalid_attribute", `'${text}' needs ${need}`);
    }
  }
  return Object.fromEntries(kept);
}

function entriesOf(given: unknown, drops: Drops): [string, unknown][] {
  if (given == null) return [];
  try {
    // `Object.entries` would take a text's letters, and find nothing in a Map.
    if (typeof given === "object" && !(Symbol.iterator in given)) return Object.entries(given);
  } catch {
    // One of its getters threw.
  }
  drops.warn("left out attributes", "invalid_attribute", "they must be a plain object");
  return [];
}

function textOf(text: string): string | undefined {
  return SENDABLE_TEXT.test(text) ? text : undefined;
}

function plain(value: unknown): wire.Attributes[string] | undefined {
  if (typeof value === "string" || typeof value === "bigint") return textOf(`${value}`);
  if (typeof value === "number") return Number.isFinite(value) ? value : undefined;
  return typeof value === "boolean" ? value : undefined;
}
