import type { State } from "../protocol/enums";
import { excerpt } from "../security/redact";
import { readHead } from "../support/durable";
import { unless } from "../support/errno";
import { workTreeOf } from "../support/project";
import type { Handoff } from "./handoff";
import { FILES } from "./handoff";

const SUBJECT_CHARS = 80;
// Redaction sees this much, so that the cut cannot hide a secret from it.
const HEAD_BYTES = 2048;

/** One handoff in `list`. Terminal ones are appended to the index, so `list` need not open their logs. */
export interface Row {
  id: string;
  state: State;
  createdMs: number;
  sender: string;
  receiver: string;
  /** Rows of format 1 have neither. */
  project?: string;
  subject?: string;
}

export function rowOf(handoff: Handoff): Required<Row> {
  const { origin, state, createdAt } = handoff.record;
  const head = unless(["ENOENT"], () => readHead(handoff.path(FILES.payload), HEAD_BYTES).toString()) ?? "";
  return {
    id: origin.request_id,
    state,
    // An earlier q2c took times before 1970, which a row cannot hold.
    createdMs: Math.max(0, Date.parse(createdAt)),
    sender: origin.sender,
    receiver: origin.receiver,
    project: asCell(origin.project ?? (origin.workspace && (workTreeOf(origin.workspace) ?? origin.workspace))),
    subject: asCell(excerpt(head.trimStart().split("\n", 1)[0] ?? "", SUBJECT_CHARS)),
  };
}

export function asCell(text: string): string {
  return text.replace(/\p{Cc}/gu, " ");
}
