/** The strictest host cuts the middle out of a result at about 12,000 bytes. */
const RESULT_BYTES = 9500;
const MIN_PAGE_BYTES = 2000;

export interface Page {
  text: string;
  /** Where the next page starts, if there is one. */
  next?: number;
}

/** As much of `text` from `offset` as fits a result beside `rest`, once it is escaped as JSON. */
export function pageOf(text: string, offset: number, rest: object): Page {
  const room = Math.max(MIN_PAGE_BYTES, RESULT_BYTES - sizeOf(rest));
  let end = Math.min(text.length, offset + room);
  for (let size = sizeOf(text.slice(offset, end)); size > room; size = sizeOf(text.slice(offset, end)))
    end = offset + Math.floor(((end - offset) * room) / size);
  // Half of a surrogate pair would not survive the trip.
  if (end < text.length && /[\ud800-\udbff]/.test(text.charAt(end - 1))) end--;
  return { text: text.slice(offset, end), next: end < text.length ? end : undefined };
}

export function fitsResult(value: unknown): boolean {
  return sizeOf(value) <= RESULT_BYTES;
}

function sizeOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}
