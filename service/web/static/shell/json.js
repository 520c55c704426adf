// JSON that keeps every digit of a long integer, such as an id in a payload.

const LONG_INTEGER = /(^|[:,[])\s*-?\d{16,}\s*([,\]}]|$)/;

function keepingDigits(_key, value, context) {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
  return isRounded ? JSON.rawJSON(context.source) : value;
}

/** A reviver is slow, so only text that may need one gets it. */
export const parseJson = (text) => JSON.parse(text, LONG_INTEGER.test(text) ? keepingDigits : undefined);

export const asJson = (value) => JSON.stringify(value, null, 2);
