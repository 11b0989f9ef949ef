import * as z from "zod/mini";
import { word } from "../config/schema";
import { isObject } from "../support/schema";
import type { TraceView } from "../trace/views";
import type { Call } from "../transport/context";
import type { AdapterList } from "./adapters";
import { listAdapters } from "./adapters";
import type { BatchOptions } from "./batch";
import { sendBatch } from "./batch";
import { startCall } from "./call";
import type { CancelOptions, CancelResult } from "./cancel";
import { cancel } from "./cancel";
import type { Diagnosis, DoctorOptions } from "./doctor";
import { doctor } from "./doctor";
import type { ExpireOptions, ExpireResult } from "./expire";
import { expire } from "./expire";
import { explainError } from "./explain";
import type { FanOutOptions } from "./fan-out";
import { fanOut } from "./fan-out";
import type { InitOptions, InitResult } from "./init";
import { init } from "./init";
import type { AbsentInspection, Inspection, ReplyOptions } from "./inspect";
import { inspect, readReply } from "./inspect";
import type { Listing, ListOptions } from "./list";
import { list } from "./list";
import type { OpenOptions } from "./location";
import { locateCaller } from "./location";
import type { BatchReport } from "./many";
import { collectReports } from "./many";
import type { Abortable, Tolerant } from "./options";
import { checkOptions } from "./options";
import type { RecoverOptions, RecoverResult } from "./recover";
import { recover } from "./recover";
import type { Report } from "./report";
import type { RetryOptions } from "./retry-delivery";
import { retryDelivery } from "./retry-delivery";
import type { JoinOptions, SendOptions } from "./send";
import { joinHandoff, send } from "./send";
import type {
  BindOptions,
  BoundSession,
  CreatedSession,
  CreateSessionOptions,
  RemovedSession,
  RemoveOptions,
  SessionSummary,
} from "./sessions";
import { addSession, bindSession, listSessions, removeSession } from "./sessions";
import type { AbsentTrace, ExportFormat, TraceOptions } from "./trace";
import { exportTrace, trace } from "./trace";
import type { Version } from "./version";
import { version } from "./version";

/** One home. Each method returns what its command prints as JSON, and throws a `Q2cError` where that prints an error. */
export interface Q2c {
  readonly home: string;
  send(options: SendOptions): Promise<Report>;
  /** A repeated `--to`. The reports are in the order of the receivers. */
  send(options: FanOutOptions): Promise<BatchReport[]>;
  /** `send --join`. */
  join(id: string, options?: JoinOptions): Promise<Report>;
  /** `send --batch`. The reports are in the order of the lines. */
  sendBatch(options: BatchOptions): Promise<BatchReport[]>;
  retryDelivery(id: string, options?: RetryOptions): Promise<Report>;
  cancel(id: string, options?: CancelOptions): Promise<CancelResult>;
  list(options?: ListOptions): Promise<Listing>;
  /** Without an id, these three take this project's newest handoff. */
  inspect(id?: string, options?: Abortable): Promise<Inspection | AbsentInspection>;
  /** `inspect --reply`. */
  reply(id?: string, options?: ReplyOptions): Promise<string>;
  trace(id?: string, options?: TraceOptions): Promise<TraceView | AbsentTrace>;
  /** `trace --format mermaid` or `otlp`, as text. */
  exportTrace(id: string, format: ExportFormat, options?: Abortable): Promise<string>;
  recover(options?: RecoverOptions): Promise<RecoverResult>;
  expire(options?: ExpireOptions): Promise<ExpireResult>;
  readonly sessions: {
    create(options: CreateSessionOptions): Promise<CreatedSession>;
    bind(options: BindOptions): Promise<BoundSession>;
    remove(options: RemoveOptions): Promise<RemovedSession>;
    list(options?: Tolerant): Promise<SessionSummary[]>;
  };
  init(options?: InitOptions): Promise<InitResult>;
  adapters(options?: Abortable): Promise<AdapterList>;
  doctor(options?: DoctorOptions): Promise<Diagnosis>;
  version(): Promise<Version>;
}

/** Opens a home. It creates nothing, and holds nothing that would need closing. */
export async function openQ2c(options: OpenOptions = {}): Promise<Q2c> {
  const path = z.optional(word);
  checkOptions(
    { home: path, cwd: path, env: z.optional(z.custom(isObject, "must be an object")) },
    { ...options, signal: undefined },
  );
  const location = locateCaller(options);
  const bound =
    <Args extends unknown[], Result>(verb: (call: Call, ...args: Args) => Promise<Result>) =>
    async (...args: Args): Promise<Result> => {
      const call = startCall(location);
      try {
        return await verb(call, ...args);
      } catch (error) {
        const isAbort = args.some(
          (arg) => isObject(arg) && arg.signal instanceof AbortSignal && arg.signal.reason === error,
        );
        throw isAbort ? error : await explainError(error, call);
      }
    };
  return {
    home: location.root,
    send: bound(
      (call, options: SendOptions | FanOutOptions): Promise<Report | BatchReport[]> =>
        isFanOut(options) ? collectReports((onDone) => fanOut(call, options, onDone)) : send(call, options),
    ) as Q2c["send"],
    join: bound(joinHandoff),
    sendBatch: bound((call, options: BatchOptions) => collectReports((onDone) => sendBatch(call, options, onDone))),
    retryDelivery: bound(retryDelivery),
    cancel: bound(cancel),
    list: bound(list),
    inspect: bound(inspect),
    reply: bound(readReply),
    trace: bound(trace),
    exportTrace: bound(exportTrace),
    recover: bound(recover),
    expire: bound(expire),
    sessions: {
      create: bound(addSession),
      bind: bound(bindSession),
      remove: bound(removeSession),
      list: bound(listSessions),
    },
    init: bound(init),
    adapters: bound(listAdapters),
    doctor: bound(doctor),
    version: async () => version(location),
  };
}

function isFanOut(options: SendOptions | FanOutOptions): options is FanOutOptions {
  return Array.isArray(options?.to);
}
