/** `; did you mean "x"?` for the candidate nearest to a mistyped word, else "". */
export async function didYouMean(typed: string, candidates: readonly string[]): Promise<string> {
  if (candidates.length === 0) return "";
  const { closest, distance } = await import("fastest-levenshtein");
  const best = closest(typed, candidates);
  const near = distance(typed.toLowerCase(), best.toLowerCase()) <= Math.max(2, typed.length / 3);
  return near ? `; did you mean "${best}"?` : "";
}
