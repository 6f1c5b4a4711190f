import { hash } from 'node:crypto';
import { ApiError } from '@sendwell/core/errors';
import { parseRelayedJson, stringifyJson } from '@sendwell/core/json';
import { fingerprintOf } from '@sendwell/core/requests/fingerprint';
import { type ApiResponse, findRecords, type Idempotency } from '@sendwell/store/db/idempotency';
import type { AcceptCall, Accepted } from '@sendwell/store/deliveries/accept';
import type { ApiContext } from '../context.ts';

interface Item {
  idempotency_key?: string | null | undefined;
}

/** The deliveries that some items need. `views` gives what the caller is told of each of those items, in order. */
export interface PreparedItems<View> extends Pick<AcceptCall, 'deliveries' | 'bodies' | 'check'> {
  views(accepted: Accepted[]): View[];
}

/** A call that creates one or more items, each of which may have its own `idempotency_key`. */
export interface ItemsCall<Input extends Item, View> {
  kind: string;
  items: Input[];
  /** The field that holds the items, if they came in a batch. Problems are keyed under it, as in `requests.3.url`. */
  batchField?: string;
  /** For how many days the items' keys are remembered, if longer than one. */
  keyDays?: number;
  /** The call's own `Idempotency-Key`. */
  idempotency: Idempotency | undefined;
  /** Gets only the items that are not repeats, and at least one. It may run more than once. */
  prepare(items: Input[]): Promise<PreparedItems<View>>;
  response(views: View[]): ApiResponse;
}

function keyOf(
  owner: string,
  { kind, keyDays }: Pick<ItemsCall<Item, unknown>, 'kind' | 'keyDays'>,
  item: Item,
): Idempotency | undefined {
  if (!item.idempotency_key) return undefined;
  // The prefix keeps these apart from the keys of whole calls, so that one text can serve as both.
  const key_hash = `item:${hash('sha256', item.idempotency_key, 'base64url')}`;
  return { owner, key_hash, fingerprint: fingerprintOf(kind, item), days: keyDays };
}

function keyConflict(batchField: string | undefined, indexes: number[]): ApiError {
  const paths = indexes.map((index) => (batchField ? `${batchField}.${index}.idempotency_key` : 'idempotency_key'));
  const problem = 'This key was used with other content';
  return new ApiError(
    'conflict',
    `${paths[0]}: ${problem}`,
    Object.fromEntries(paths.map((path) => [path, [problem]])),
  );
}

/** A problem names its item by position. The caller counts all items, and `prepare` saw only those at `indexes`. */
function withCallersIndexes(error: unknown, batchField: string | undefined, indexes: number[]): unknown {
  if (!batchField || !(error instanceof ApiError) || !error.details) return error;
  const start = new RegExp(`^${batchField}\\.(\\d+)`);
  const renumber = (text: string) => text.replace(start, (_, index: string) => `${batchField}.${indexes[+index]}`);
  const details = Object.entries(error.details).map(([path, problems]) => [renumber(path), problems] as const);
  return new ApiError(error.code, renumber(error.message), Object.fromEntries(details));
}

/** For each item, the index of the first item in the call with its key. */
function firstUses(keys: (Idempotency | undefined)[], batchField: string | undefined): number[] {
  const seen = new Map<string, number>();
  return keys.map((key, index) => {
    if (!key) return index;
    const first = seen.get(key.key_hash) ?? index;
    if (keys[first]!.fingerprint !== key.fingerprint) throw keyConflict(batchField, [index]);
    seen.set(key.key_hash, first);
    return first;
  });
}

/**
 * Stores the items that are new, all or none, and answers for each repeat as its first call did.
 *
 * A key's record is inserted in the same commit as its item, so the primary key settles every race. Keys are read only
 * after a refusal: a repeat either collides with its record, or fails a check that the first call passed.
 */
export async function acceptItems<Input extends Item, View>(
  { store, intake }: ApiContext,
  projectId: string,
  call: ItemsCall<Input, View>,
): Promise<ApiResponse> {
  const { items, batchField, idempotency } = call;
  const keys = items.map((item) => keyOf(projectId, call, item));
  const firsts = firstUses(keys, batchField);
  const views: View[] = [];
  const response = () => call.response(firsts.map((first) => views[first]!));

  async function insert(indexes: number[]): Promise<ApiResponse> {
    if (indexes.length === 0) {
      return idempotency ? intake.accept(projectId, { deliveries: [], idempotency, response }) : response();
    }
    const prepared = await call.prepare(indexes.map((index) => items[index]!)).catch((error: unknown) => {
      throw withCallersIndexes(error, batchField, indexes);
    });
    const keyed = indexes.filter((index) => keys[index]);
    return intake.accept(projectId, {
      deliveries: prepared.deliveries,
      bodies: prepared.bodies,
      check: prepared.check,
      idempotency,
      itemKeys: keyed.map((index) => keys[index]!),
      response(accepted) {
        prepared.views(accepted).forEach((view, position) => (views[indexes[position]!] = view));
        return { ...response(), items: keyed.map((index) => stringifyJson(views[index])) };
      },
    });
  }

  /** Takes the views of those that were accepted before, and gives the rest. */
  async function withoutRepeats(indexes: number[]): Promise<number[]> {
    const keyHashes = indexes.flatMap((index) => keys[index]?.key_hash ?? []);
    if (keyHashes.length === 0) return indexes;
    const records = await findRecords(store.db, store.keyring, projectId, keyHashes);
    const recordOf = (index: number) => keys[index] && records.get(keys[index].key_hash);
    const repeats = indexes.filter(recordOf);
    const differing = repeats.filter((index) => recordOf(index)!.fingerprint !== keys[index]!.fingerprint);
    if (differing.length > 0) throw keyConflict(batchField, differing);
    for (const index of repeats) views[index] = parseRelayedJson(recordOf(index)!.json, Infinity) as View;
    return indexes.filter((index) => !recordOf(index));
  }

  let fresh = firsts.filter((first, index) => first === index);
  for (;;) {
    try {
      return await insert(fresh);
    } catch (error) {
      const rest = error instanceof ApiError ? await withoutRepeats(fresh) : fresh;
      if (rest.length === fresh.length) throw error;
      fresh = rest;
    }
  }
}
