const MASK = "[REDACTED]";

// The start of a word, also in text that has been escaped: the "n" of "\n" must not hide the key after it.
const START = String.raw`(?:\b|(?<=\\[nrt]|%[0-9A-F]{2}))`;
const QUOTE = String.raw`(?:\\{0,7}["'])?`;
const NAME = "(?:(?:api|access|private|secret)[_-]?key|token|secret|passw(?:or)?d|passphrase|cookie)";
const IS = String.raw`${QUOTE}[ \t]{0,8}[:=][ \t]{0,8}`;
const VALUE = String.raw`(?:\\{0,7}"[^"\n]{1,512}"|'[^'\n]{1,512}'|${QUOTE}[^\s&"']+)`;

/** `opening`, where `start` comes before it. Looking back only after the match lets V8 skip through other text. */
function opens(opening: string, start = START): string {
  return `(?:${opening})(?<=${start}(?:${opening}))`;
}

// Group 1 is kept. Every pattern starts at a literal and never rescans, so a scan is linear in the text.
const SHAPES: readonly RegExp[] = [
  /()-----BEGIN [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{0,70}-----|$)/g,
  new RegExp(String.raw`(authorization${IS}${QUOTE})(?:[a-z]{3,12} )?[^\s"']+`, "gi"),
  new RegExp(String.raw`(${opens("bearer")}[ \t]{1,8})[\w.~+/=-]{8}[\w.~+/=-]*`, "gi"),
  new RegExp(
    String.raw`()(?:${opens("sk-|xox[abeprs]-")}[\w-]{8}[\w-]*|${opens("AKIA|ASIA")}[A-Z0-9]{16}|${opens("gh[pousr]_|github_pat_")}\w{16}\w*|${opens("AIza")}[\w-]{35})`,
    "g",
  ),
  new RegExp(String.raw`()${opens("eyJ", String.raw`(?:(?<![\w-])|(?<=\\[nrt]))`)}[\w-]+\.[\w-]+\.[\w-]*`, "g"),
  /(:\/\/[^\s/:@]{0,256}:)[^\s/]{1,256}(?=@)/g,
];
/** Whatever follows a secret's name is masked. */
const NAMED = new RegExp(String.raw`(cookie:[ \t]{0,8})[^\n]+|(${NAME}${IS}|key=)${VALUE}`, "gi");
/** Source code is full of such names, so a warning needs a value that looks like a secret too. */
const NAMED_AND_LIKELY = new RegExp(
  String.raw`(?:key|token|secret|passw(?:or)?d|cookie)=${QUOTE}[\w+/-]|${NAME}${IS}(?:\\{0,7}["'][^\s"']{6}|(?=[\w+/=-]{0,64}\d)[\w+/=-]{6})`,
  "i",
);

/** `names` are ids that the reader needs whole, however much they look like keys. */
export function redact(text: string, names: readonly string[] = []): string {
  const mask = (match: string, kept: string): string =>
    names.some((name) => name.includes(match)) ? match : kept + MASK;
  return SHAPES.reduce((clean, shape) => clean.replace(shape, mask), text).replace(NAMED, (match, header, name) =>
    mask(match, header ?? name),
  );
}

export function suspectsSecret(text: string): boolean {
  return NAMED_AND_LIKELY.test(text) || SHAPES.some((shape) => text.search(shape) !== -1);
}

/** A value as JSON, with its strings redacted before they are escaped. */
export function redactedJson(value: unknown): string {
  return redact(JSON.stringify(value, (_, inner) => (typeof inner === "string" ? redact(inner) : inner)));
}

/** Agent text for a message: redacted before it is cut, so that the cut cannot hide a secret from the patterns. */
export function excerpt(text: string, maxChars: number, keep: "start" | "end" = "start"): string {
  return shorten(redact(text).trim(), maxChars, keep);
}

export function shorten(text: string, maxChars: number, keep: "start" | "end" = "start"): string {
  if (text.length <= maxChars) return text;
  return (keep === "start" ? `${text.slice(0, maxChars)}…` : `…${text.slice(-maxChars)}`).toWellFormed();
}
