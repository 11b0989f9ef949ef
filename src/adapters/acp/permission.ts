import { dirname } from "node:path";
import type { RequestPermissionRequest, RequestPermissionResponse } from "@agentclientprotocol/sdk";
import { isInside, pathFrom, realPath } from "../../support/real-path";
import type { ClientJob } from "./messages";
import type { KnownCall } from "./tool-calls";

const READING = ["read", "search"];
const CHANGING = ["edit", "delete", "move"];
/** Further arguments, and nothing that a shell would take for more than that. */
const PLAIN_ARGUMENTS = /^(?: (?:[\p{L}\p{N}_@%+=:,./* -]|'[^'\n]*'|"[^"$`\\\n]*")*)?$/u;

/** Answers in place of the person who is not there. Only ever "once": an "always" would outlast the handoff. */
export function answerPermission(granted: boolean, { options }: RequestPermissionRequest): RequestPermissionResponse {
  const option = options.find(({ kind }) => kind === (granted ? "allow_once" : "reject_once"));
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}

/** Any turn may read what its message points at. `write` adds the workspace's files and the allowed commands. */
export function isGranted({ access, cwd, readable, allow }: ClientJob, { kind, paths, command }: KnownCall): boolean {
  if (kind === "execute") {
    const isAllowed = (words: string): boolean =>
      command?.startsWith(words) === true && PLAIN_ARGUMENTS.test(command.slice(words.length));
    return access === "write" && allow.some(isAllowed);
  }
  const real = paths.map((path) => realPath(pathFrom(cwd, path)));
  const isReadable = (path: string): boolean => readable.some((root) => isInside(root, path));
  // An agent may name the file's directory beside the file.
  const readsMaterial =
    real.some(isReadable) && real.every((path) => isReadable(path) || real.some((file) => dirname(file) === path));
  if (READING.includes(kind) && readsMaterial) return true;
  const isPlaced = real.length > 0 && real.every((path) => isInside(realPath(cwd), path));
  return access === "write" && [...READING, ...CHANGING].includes(kind) && isPlaced;
}

export function changesFiles({ kind }: KnownCall): boolean {
  return CHANGING.includes(kind);
}
