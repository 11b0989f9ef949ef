import { relative, resolve, sep } from "node:path";
import type { RequestPermissionRequest, RequestPermissionResponse, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { ClientJob } from "./messages";

const FILE_TOOLS = ["read", "search", "edit", "delete", "move"];

/** Answers in place of the person who is not there. Only ever "once": an "always" would outlast the handoff. */
export function answerPermission(job: ClientJob, request: RequestPermissionRequest): RequestPermissionResponse {
  const kind = isGranted(job, request.toolCall) ? "allow_once" : "reject_once";
  const option = request.options.find((offered) => offered.kind === kind);
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}

/** Only `write` grants anything, and only on files in the workspace: never a command or a fetch. */
function isGranted({ access, cwd }: ClientJob, { kind, locations }: ToolCallUpdate): boolean {
  if (access !== "write" || !FILE_TOOLS.includes(kind ?? "")) return false;
  return (locations ?? []).every(({ path }) => {
    const fromWorkspace = relative(cwd, resolve(cwd, path));
    return fromWorkspace.split(sep)[0] !== "..";
  });
}
