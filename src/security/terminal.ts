const CONTROL = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text for a terminal: control codes and direction overrides are spelled out, so that they cannot act. */
export function printable(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(CONTROL, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function printableLine(text: string): string {
  return printable(text.replace(/\s+/g, " ").trim());
}
