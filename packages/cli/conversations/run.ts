import { existsSync } from "node:fs";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { type Recording, stepIn, stepsIn } from "../../engine/log/recording.ts";
import { addressOf } from "../../engine/workspace.ts";
import { importArchive } from "../../library/archive-import.ts";
import { exportArchive } from "../../library/archives.ts";
import { erase } from "../../library/erase.ts";
import { check } from "../../protocol/check.ts";
import { InvalidInput } from "../../protocol/errors.ts";
import { printExact } from "../../protocol/exact-json.ts";
import { formatNamed } from "../../providers/formats.ts";
import type { Store } from "../../store/store.ts";
import { defaultStore } from "../default-store.ts";
import { readArchive, writePrivate } from "../files.ts";
import { findLog, fullNamespace, onRecording, readStore, shortNamespace, writeStore } from "../stores.ts";
import { printable, printableJson, thousands } from "../terminal.ts";

export interface StoreFlags {
  readonly namespace?: string;
  readonly json?: boolean;
}

export interface ExportFlags extends StoreFlags {
  readonly out?: string;
  readonly step?: number;
  readonly dialect?: string;
}

export interface ImportFlags extends StoreFlags {
  readonly id?: string;
  readonly create?: boolean;
}

const report = ({ json }: StoreFlags, result: object, inWords: string): void =>
  console.log(json ? printableJson(result) : printable(inWords));

const requestAt = Effect.fnUntraced(function* (id: string, recording: Recording, number: number, dialect?: string) {
  const { dialects } = formatNamed(recording.format);
  yield* Effect.fromResult(check(Schema.UndefinedOr(Schema.Literals(dialects)), dialect, "--dialect"));
  const step = yield* onRecording(id, () => stepIn(recording, number, { dialect }));
  if (step?.wasRequested) return yield* onRecording(id, step.request);
  const problem = step
    ? `Step ${number} answers no view that was sent: it came with a history, or answered the host's own whole request`
    : `The last step is ${[...stepsIn(recording)].length}`;
  return yield* new InvalidInput({ place: "--step", problem });
});

export const runExport = (db: string | undefined, id: string, flags: ExportFlags): Promise<void> =>
  Effect.gen(function* () {
    const { step, dialect, out } = flags;
    if (dialect && !step) return yield* new InvalidInput({ place: "--dialect", problem: "It needs --step" });
    const store = yield* readStore(db);
    const log = yield* findLog(store, id, flags);
    const archive = yield* exportArchive(store, log);
    const json = step
      ? printableJson(yield* requestAt(id, archive, step, dialect), printExact)
      : printableJson(archive);
    if (out === undefined) return console.log(json);
    yield* writePrivate(out, `${json}\n`, db ?? defaultStore());
    report(flags, { id, step, file: out }, `Wrote ${out}`);
  }).pipe(Effect.scoped, Effect.runPromise);

export const runImport = (db: string | undefined, file: string, flags: ImportFlags): Promise<void> =>
  Effect.gen(function* () {
    const archive = yield* readArchive(file);
    const { entries } = archive;
    const given = yield* addressOf(flags.id ?? archive.id, { namespace: flags.namespace ?? archive.namespace });
    if (!flags.create && db !== undefined && !db.includes("://") && !existsSync(db)) {
      return yield* new InvalidInput({ place: db, problem: "the file does not exist. Add --create to make it" });
    }
    const store = yield* writeStore(db, flags);
    const address = { ...given, namespace: yield* fullNamespace(store, given.namespace, archive.namespace) };
    const name = `${JSON.stringify(address.id)} in the namespace ${JSON.stringify(shortNamespace(address.namespace))}`;
    if (!(yield* importArchive(store, archive, address))) {
      return yield* new InvalidInput({ place: file, problem: `${name} exists already. Give it another id with --id` });
    }
    report(flags, { ...address, events: entries.length }, `Imported ${name}: ${thousands(entries.length)} events`);
  }).pipe(Effect.scoped, Effect.runPromise);

/** One wrong id stops the command before anything is changed. */
export const runDelete = (db: string | undefined, ids: readonly string[], flags: StoreFlags): Promise<void> =>
  Effect.gen(function* () {
    const findAll = (store: Store) => Effect.forEach(new Set(ids), (id) => findLog(store, id, flags));
    // Opening an older store to write would migrate it.
    yield* Effect.scoped(Effect.flatMap(readStore(db), findAll));
    const store = yield* writeStore(db);
    const logs = yield* findAll(store);
    yield* erase(store, logs);
    for (const log of logs) {
      report(flags, { namespace: log.namespace, id: log.id, deleted: true }, `Deleted ${JSON.stringify(log.id)}`);
    }
  }).pipe(Effect.scoped, Effect.runPromise);
