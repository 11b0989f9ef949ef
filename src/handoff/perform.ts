import type { Step } from "./decide";
import type { NewEvent } from "./events";
import { expired, retriedByPerson, stopping } from "./moves";
import type { HandoffRecord } from "./record";

export type StepOf<Name extends Step["do"]> = Extract<Step, { do: Name }>;

/** What a step can do to the world. The driver has real files and processes behind these, and the model test has none. */
export interface Actor<Result> {
  /** Applies only if the log has not moved since the step was decided. */
  append(event: NewEvent): Result;
  launch(): Result;
  wait(step: StepOf<"wait">): Result;
  revoke(step: StepOf<"revoke">): Result;
  stop(step: StepOf<"stop">): Result;
  judge(step: StepOf<"judge">): Result;
  notify(): Result;
  rest(): Result;
}

export function perform<Result>(step: Step, record: HandoffRecord, actor: Actor<Result>): Result {
  switch (step.do) {
    case "launch":
      return actor.launch();
    case "wait":
      return actor.wait(step);
    case "revoke":
      return actor.revoke(step);
    case "time-out":
      return actor.append(stopping(step.attempt, step.why));
    case "stop":
      return actor.stop(step);
    case "judge":
      return actor.judge(step);
    case "expire":
      return actor.append(expired(record, step.trouble));
    case "retry":
      return actor.append(retriedByPerson());
    case "notify":
      return actor.notify();
    case "rest":
      return actor.rest();
  }
}
