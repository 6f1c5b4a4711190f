// What an endpoint is sent. Bodies are built from a run's entries at each attempt, so that nothing is stored twice.
import type { AttemptResponse } from '../../protocol/callbacks.ts';
import { canonical } from '../../protocol/redaction.ts';
import { type Entry, jsonBytes, type Run, type StoredResponse } from './model.ts';

const BYTES_AROUND_ENTRY = 80;

/** How much an entry adds to the journal as it is sent. */
export const journalBytesOf = (body: Buffer) => 4 * Math.ceil(body.length / 3) + BYTES_AROUND_ENTRY;

export const journalJson = (entries: Entry[]) =>
  JSON.stringify(
    entries.map(({ message_id, body }) => ({ messageId: message_id, body: body.toString('base64'), callType: 'step' })),
  );

/** Values stay byte strings, since the SDK hands them to `new Headers()`, which takes nothing else. */
export const headerLists = (headers: AttemptResponse['headers']) =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [canonical(name), [value ?? []].flat()]));

export const storedResponse = (response: (AttemptResponse & { status: number }) | undefined): StoredResponse => ({
  status: response?.status ?? 0,
  header: headerLists(response?.headers ?? {}),
  body: response?.body.toString('base64') ?? '',
});

/** Stands for the response when the reason lies with the server, in the form that a failure function reads. */
export const explanation = (message: string, status = 0): StoredResponse => ({
  status,
  header: {},
  body: jsonBytes({ error: 'WorkflowError', message }).toString('base64'),
});

export const failureJson = (
  run: Pick<Run, 'id' | 'name' | 'url' | 'created_at'>,
  response: StoredResponse,
  payload: Buffer,
) =>
  JSON.stringify({
    ...response,
    url: run.url,
    sourceBody: payload.toString('base64'),
    dlqId: run.id,
    workflowRunId: run.name,
    workflowUrl: run.url,
    workflowCreatedAt: run.created_at,
  });
