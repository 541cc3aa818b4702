// Finds the place in a page's text where a field's value belongs.
import { heightOf, type Box } from "./pdfium.ts";

/** A visible character, by its index on the page. */
export interface Placed {
  index: number;
  box: Box;
}

/** The index of the character before which a box belongs: beside the nearest text, which is nearly always its label. */
export function placeFor(box: Box, placed: Placed[], characters: string[]): number | undefined {
  const isBeside = (other: Box): boolean => {
    const middle = (other.top + other.bottom) / 2;
    return middle > box.bottom && middle < box.top;
  };
  // A label is more likely beside its field than above it, and seldom below it.
  const distance = (other: Box): number => {
    const across = Math.max(0, other.left - box.right, box.left - other.right);
    if (isBeside(other)) return across / (other.left >= box.right ? 3 : 10);
    const upOrDown = Math.max(other.bottom - box.top, (box.bottom - other.top) * 3, 0);
    return 5 + upOrDown + Math.abs(other.left - box.left) / 4;
  };
  let [nearest, least] = [-1, Infinity];
  for (const [position, character] of placed.entries()) {
    const far = distance(character.box);
    if (far < least) [nearest, least] = [position, far];
  }
  let label = placed[nearest];
  if (!label) return undefined;
  if (isBeside(label.box) && label.box.left >= box.left + 1 && label.box.right > box.right) return label.index;
  // Go on to the end of the label: the end of its line, a wide gap, or the far side of the field.
  for (let next = placed[++nearest]; next; next = placed[++nearest]) {
    const endsLine = characters.slice(label.index, next.index).some((character) => character.includes("\n"));
    const isPast = isBeside(next.box) && next.box.right > box.right;
    if (endsLine || isPast || next.box.left - label.box.right > heightOf(label.box)) break;
    label = next;
  }
  return label.index + 1;
}
