import { dirname } from "node:path";
import { isDirectory } from "../support/durable";
import { isInside } from "../support/real-path";

/** For a vendor that grants whole directories: those that hold the paths which lie outside the workspace. */
export function directoriesBeyond(workspace: string, paths: readonly string[]): string[] {
  const outside = paths.filter((path) => !isInside(workspace, path));
  return [...new Set(outside.map((path) => (isDirectory(path) ? path : dirname(path))))];
}
