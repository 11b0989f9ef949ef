const MASK = "[REDACTED]";

// Group 1 is kept. Every pattern starts at a literal and never rescans, so a scan is linear in the text.
const SECRETS: readonly RegExp[] = [
  /()-----BEGIN [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{0,70}-----|$)/g,
  /(authorization["']?[ \t]{0,8}[:=][ \t]{0,8}["']?)(?:[a-z]{3,12} )?[^\s"']+/gi,
  /(\bbearer[ \t]{1,8})[\w.~+/=-]{8}[\w.~+/=-]*/gi,
  /()\bsk-[\w-]{8}[\w-]*/g,
  /()\b(?:AKIA|ASIA)[A-Z0-9]{16}/g,
  /()\b(?:gh[pousr]_|github_pat_)\w{16}\w*/g,
  /()\bxox[abeprs]-[\w-]{8}[\w-]*/g,
  /()\bAIza[\w-]{35}/g,
  /()(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*/g,
  /(:\/\/[^\s/:@]{0,256}:)[^\s/]{1,256}(?=@)/g,
  /((?:key|token|secret|passw(?:or)?d)=)(?:"[^"\n]{1,512}"|'[^'\n]{1,512}'|["']?[^\s&"']+)/gi,
  /((?:api[_-]?key|access[_-]?token|secret|passw(?:or)?d)["']?[ \t]{0,8}:[ \t]{0,8}["']?)[^\s,"']{6}[^\s,"']*/gi,
];

export function redact(text: string): string {
  return SECRETS.reduce((clean, secret) => clean.replace(secret, `$1${MASK}`), text);
}

export function suspectsSecret(text: string): boolean {
  return SECRETS.some((secret) => text.search(secret) !== -1);
}

/** Agent text for a message: redacted before it is cut, so that the cut cannot hide a secret from the patterns. */
export function excerpt(text: string, maxChars: number, keep: "start" | "end" = "start"): string {
  const clean = redact(text).trim();
  if (clean.length <= maxChars) return clean;
  return (keep === "start" ? `${clean.slice(0, maxChars)}…` : `…${clean.slice(-maxChars)}`).toWellFormed();
}
