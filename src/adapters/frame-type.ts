/** A cheap test to run before a schema, whose failures are too slow for a flood of frames that nobody reads. */
export function hasType(wanted: RegExp): (frame: unknown) => boolean {
  return (frame) =>
    typeof frame === "object" &&
    frame !== null &&
    "type" in frame &&
    typeof frame.type === "string" &&
    wanted.test(frame.type);
}
