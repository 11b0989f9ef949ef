import { readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { damaged, Q2cError } from "../protocol/errors";
import { exists, makeDirectory, moveDirectory, replaceFile, syncDirectory, writeDurably } from "../support/durable";
import { errnoOf, messageOf } from "../support/errno";
import { number } from "../support/fields";
import { tryJson } from "../support/schema";
import { claimName, claimsIn } from "./claims";

const FORMAT_VERSION = 2;
const FORMAT_TEXT = `${JSON.stringify({ format: FORMAT_VERSION })}\n`;
export const INDEX_HEADER = "q2c index\n";
export const AREAS = ["handoffs", "keys", "open", "staging", "sessions", "labels", "turns"] as const;

const formatSchema = z.object({ format: number });

/** All that q2c stores lives under one directory, so that creating or importing a home is one rename. */
export class Home {
  readonly root: string;
  readonly store: string;
  /** Changes that this call has made and others can see, so that an error says "none" only when that is true. */
  sideEffects = 0;
  #format = 0;

  constructor(root: string, store: string = join(root, "store")) {
    this.root = root;
    this.store = store;
  }

  path(area: (typeof AREAS)[number] | "index" | "index.checked" | "index.next", ...names: string[]): string {
    return [this.store, area, ...names].join("/");
  }

  noteSideEffect(): void {
    this.sideEffects++;
  }

  /** Whether anything is stored. Refuses a home that this q2c would misread. */
  check(): boolean {
    this.#format ||= this.#readFormat();
    if (!this.#format && this.needsImport()) {
      const detail = `${this.root} was written by the Python q2c; run "q2c init" to import it`;
      throw new Q2cError("HOME_NEEDS_IMPORT", detail, "q2c init");
    }
    return this.#format > 0;
  }

  needsImport(): boolean {
    const written = ["state/ledger.json", "state/sessions.json"].some((name) => exists(join(this.root, name)));
    return written && !exists(this.store);
  }

  /** Readies the home for a write. Format 2 only adds to format 1, and is recorded so that an older q2c stays out. */
  async ensure(): Promise<void> {
    if (!this.check()) await this.create();
    else if (this.#format < FORMAT_VERSION) {
      await replaceFile(join(this.store, "format.json"), FORMAT_TEXT);
      this.#format = FORMAT_VERSION;
    }
  }

  /** Builds the store beside its place and moves it in whole. False when another process was first. */
  async create(fill?: (staged: Home) => Promise<void>): Promise<boolean> {
    const staged = new Home(this.root, join(this.root, claimName("store", [])));
    try {
      for (const area of AREAS) makeDirectory(staged.path(area));
      this.noteSideEffect();
      for (const { path, owner } of claimsIn(this.root, "store"))
        if (owner() === "gone") rmSync(path, { recursive: true, force: true });
      await Promise.all([
        writeDurably(staged.path("index"), INDEX_HEADER),
        writeDurably(join(staged.store, "format.json"), FORMAT_TEXT),
      ]);
      await fill?.(staged);
      await syncDirectory(staged.store);
      const moved = moveDirectory(staged.store, this.store);
      await Promise.all([syncDirectory(this.root), syncDirectory(dirname(this.root)).catch(ignoreDenied)]);
      return moved;
    } finally {
      rmSync(staged.store, { recursive: true, force: true });
    }
  }

  /** 0 when nothing is stored. */
  #readFormat(): number {
    const path = join(this.store, "format.json");
    let text: string;
    try {
      if (!exists(this.store)) return 0;
      text = readFileSync(path, "utf8");
    } catch (error) {
      throw new Q2cError("HOME_UNREADABLE", `cannot read the home ${this.root}: ${messageOf(error)}`, "q2c doctor");
    }
    const format = formatSchema.safeParse(tryJson(text)).data?.format;
    if (format === undefined || format < 1) throw damaged(path, `it should read {"format":${FORMAT_VERSION}}`);
    if (format <= FORMAT_VERSION) return format;
    const detail = `${this.root} has format ${format}, and this q2c reads ${FORMAT_VERSION}; upgrade q2c`;
    throw new Q2cError("HOME_TOO_NEW", detail, "q2c version");
  }
}

/** The home's parent may be one that its user can enter but not open. */
function ignoreDenied(error: unknown): void {
  if (errnoOf(error) !== "EACCES") throw error;
}
