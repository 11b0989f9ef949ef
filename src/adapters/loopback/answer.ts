import { ACK_LINE } from "../../protocol/lines";

export const LOOPBACK_MODES = [
  "ack",
  "result",
  "protocol-lines-only",
  "no-ack",
  "wrong-session",
  "self-error",
  "fail-exit",
  "sleep",
  "no-json",
  "tail-bind",
] as const;
export type LoopbackMode = (typeof LOOPBACK_MODES)[number];

const FAIL_EXIT_CODE = 7;

/** What an agent with no model prints for a dispatched text. Each mode but `ack` and `sleep` shows one way to fail. */
export function answer(mode: LoopbackMode, sessionId: string, text: string): { stdout: string; exitCode: number } {
  const bind = text.slice(text.lastIndexOf("\nQ2C-BIND: ") + 1).split("\n")[0];
  const body = `loopback received ${Buffer.byteLength(text)} bytes`;
  const replies: Partial<Record<LoopbackMode, string>> = {
    result: `${body}\n${bind}`,
    "protocol-lines-only": `${bind}\n${ACK_LINE}`,
    "no-ack": body,
    "tail-bind": `${body}\n${ACK_LINE}`,
  };
  const result = replies[mode] ?? `${body}\n${bind}\n${ACK_LINE}`;
  const session_id = mode === "wrong-session" ? `${sessionId}-other` : sessionId;
  const frame = JSON.stringify({
    type: "result",
    subtype: "success",
    is_error: mode === "self-error",
    session_id,
    result,
  });
  const stdout = `${mode === "no-json" ? result : frame}\n${mode === "tail-bind" ? `${bind}\n` : ""}`;
  return { stdout, exitCode: mode === "fail-exit" ? FAIL_EXIT_CODE : 0 };
}
