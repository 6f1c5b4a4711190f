import { neverConnected } from '@sendwell/sdk/exchange';
import { type Sendwell, SendwellError } from '@sendwell/sdk/index';
import { type Item, problemsOf, SENDERS } from './items.ts';
import type { Refusal } from './outbox-table.ts';

/** Items that are in none of these lists did not reach Sendwell. */
export interface SendResult {
  accepted: string[];
  refused: Refusal[];
  /** Their call failed in such a way that they may have been stored. */
  unknown: string[];
  /** What ended the sending early, through no fault of any item. */
  failure?: unknown;
}

/** A bad key, a plan limit, an outage or a wrong address would refuse every item alike, so those are waited out. */
function blamesItems({ code, status }: SendwellError): boolean {
  // A 413 may come from a proxy with a lower limit than Sendwell's.
  return code === 'validation_error' || code === 'conflict' || status === 413;
}

function storedNothing(error: unknown): boolean {
  if (!(error instanceof SendwellError)) return false;
  return error.status === undefined ? neverConnected(error.cause) : error.status >= 300 && error.status < 500;
}

/** Cuts a list before each item for which `startsPart` holds. */
function cut(items: Item[], startsPart: (index: number) => boolean): Item[][] {
  const parts: Item[][] = [];
  items.forEach((item, index) => (index === 0 || startsPart(index) ? parts.push([item]) : parts.at(-1)!.push(item)));
  return parts;
}

/** Only such a request can wait in one line with the requests of an event. */
const mayMeetEvents = ({ kind, input }: Item) =>
  kind === 'request' && ('endpoint' in input || 'concurrency_key' in input);

/** A call holds one kind. An item joins the last call of its kind, unless it would pass one whose order with it matters. */
export function inCalls(items: Item[]): Item[][] {
  const calls: Item[][] = [];
  for (const item of items) {
    const last = calls.at(-1) ?? [];
    const keepsBehind = mayMeetEvents(item) || last.some(mayMeetEvents);
    const call = last[0]?.kind === item.kind ? last : keepsBehind ? undefined : calls.at(-2);
    if (call) call.push(item);
    else calls.push([item]);
  }
  return calls;
}

/** Gives each item that the error names a call of its own. If it names none, the batch is halved. */
function split(items: Item[], error: SendwellError): Item[][] {
  const named = new Set(problemsOf(error).map(({ index }) => index));
  if (named.size === 0) return cut(items, (index) => index === items.length >> 1);
  return cut(items, (index) => named.has(index) || named.has(index - 1));
}

function refusalOf({ id }: Item, error: SendwellError): Refusal {
  const problems = problemsOf(error).map(({ text }) => text);
  return { id, code: error.code, reason: problems.join('; ') || error.message };
}

/**
 * Sends items in order, in as few calls as Sendwell takes. An item counts as refused only when it was sent alone,
 * because some errors concern the batch, such as two items with one key and different targets.
 */
export async function sendItems(client: Sendwell, items: Item[], mayGoOn: () => boolean): Promise<SendResult> {
  const result: SendResult = { accepted: [], refused: [], unknown: [] };
  const calls = inCalls(items);
  while (calls.length > 0 && mayGoOn()) {
    const call = calls.shift()!;
    const { kind } = call[0]!;
    const [ids, inputs] = [call.map(({ id }) => id), call.map(({ input }) => input)];
    try {
      await SENDERS[kind](client, inputs);
      result.accepted.push(...ids);
    } catch (error) {
      if (!(error instanceof SendwellError && blamesItems(error))) {
        return { ...result, unknown: storedNothing(error) ? [] : ids, failure: error };
      }
      if (call.length > 1) calls.unshift(...split(call, error));
      else result.refused.push(refusalOf(call[0]!, error));
    }
  }
  return result;
}
