// What an endpoint is sent. Bodies are built from a run's entries at each attempt, so that nothing is stored twice.
import { type AttemptResponse, unpacked } from '../../protocol/callbacks.ts';
import { canonical } from '../../protocol/redaction.ts';
import { type Entry, jsonBytes, type Run, type StoredResponse } from './model.ts';

const BYTES_AROUND_ENTRY = 80;

/** How much an entry adds to the journal as it is sent. */
export const journalBytesOf = (body: { length: number }) => 4 * Math.ceil(body.length / 3) + BYTES_AROUND_ENTRY;

export const journalItem = ({ message_id, body }: Entry) => ({
  messageId: message_id,
  body: body.toString('base64'),
  callType: 'step',
});

export const journalJson = (entries: Entry[]) => JSON.stringify(entries.map(journalItem));

/** Values stay byte strings, since the SDK hands them to `new Headers()`, which takes nothing else. */
export const headerLists = (headers: AttemptResponse['headers']) =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [canonical(name), [value ?? []].flat()]));

export function storedResponse(response: (AttemptResponse & { status: number }) | undefined): StoredResponse {
  if (!response) return { status: 0, header: {}, body: '' };
  const { headers, body } = unpacked(response);
  return { status: response.status, header: headerLists(headers), body: body.toString('base64') };
}

/** The result that a JavaScript SDK makes of a call's response. It has one character for each byte. */
export const callResult = ({ status, header, body }: StoredResponse) =>
  JSON.stringify({ status, body: Buffer.from(body, 'base64').toString('latin1'), header });

/** Stands for the response when the reason lies with the server, in the form that a failure function reads. */
export const explanation = (message: string, answer?: StoredResponse): StoredResponse => ({
  status: answer?.status ?? 0,
  answer,
  header: {},
  body: jsonBytes({ error: 'WorkflowError', message }).toString('base64'),
});

export const failureJson = (
  run: Pick<Run, 'id' | 'name' | 'url' | 'created_at'>,
  { status, header, body }: StoredResponse,
  payload: Buffer,
) =>
  JSON.stringify({
    status,
    header,
    body,
    url: run.url,
    sourceBody: payload.toString('base64'),
    dlqId: run.id,
    workflowRunId: run.name,
    workflowUrl: run.url,
    workflowCreatedAt: run.created_at,
  });
