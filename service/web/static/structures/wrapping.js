// Breaks a label into lines, which SVG cannot do by itself.

export const LINE_HEIGHT = 14;
const MOST_REMEMBERED = 20_000;

const words = new Intl.Segmenter("en", { granularity: "word" });
const letters = new Intl.Segmenter("en", { granularity: "grapheme" });
const piecesOf = (text, segmenter) => Array.from(segmenter.segment(text), ({ segment }) => segment);
const remembered = new Map(); // a graph is drawn again at each update
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;

export const widthOf = (text) => ruler.measureText(text).width;

export function linesOf(text, room) {
  const key = `${room} ${text}`;
  if (remembered.size > MOST_REMEMBERED) remembered.clear();
  if (!remembered.has(key)) remembered.set(key, wrapped(text, room));
  return remembered.get(key);
}

function wrapped(text, room) {
  if (widthOf(text) <= room) return [text];
  const pieces = piecesOf(text, words).flatMap((word) => (widthOf(word) > room ? piecesOf(word, letters) : word));
  const lines = [""];
  for (const piece of pieces) {
    const longer = lines.at(-1) + piece;
    if (widthOf(longer.trim()) > room && lines.at(-1).trim()) lines.push(piece);
    else lines[lines.length - 1] = longer;
  }
  return lines.map((line) => line.trim());
}
