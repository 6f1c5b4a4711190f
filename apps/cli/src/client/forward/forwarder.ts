// Brings copies of events to a local URL. It only reads from the server, so it needs no tunnel and changes no delivery.
import { setTimeout as sleep } from 'node:timers/promises';
import { webhookHeaders } from '@sendwell/core/signing';
import { iso, SECOND } from '@sendwell/core/time';
import type { Signature } from '@sendwell/endpoints/rules/endpoints/model';
import { forwarded, webhookIdOf } from '@sendwell/endpoints/rules/sources/forward';
import { ConnectionError, type EventSummary, NotFoundError, type Sendwell, SendwellError } from '@sendwell/sdk/index';
import { connect, findConnection } from '../connection.ts';
import type { Flags } from '../define.ts';
import { CommandError } from '../failure.ts';
import { httpFetch } from '../http-fetch.ts';
import { print, printJson, warn } from '../output.ts';
import { Position } from './position.ts';

export interface ForwardFlags extends Flags {
  forwardTo: string;
  source?: string;
  type?: string;
  tenant?: string;
  since?: string;
}

const POLL_MS = SECOND;
const ANSWER_MS = 30 * SECOND;

async function readSigners(client: Sendwell, name: string | undefined) {
  const own = { current: (await client.signingSecrets.get()).current, previous: null, rotatedAt: 0 };
  if (name === undefined) return { own };
  const { id, scheme } = await client.sources.get(name);
  const { current: secret } = await client.sources.secret(id);
  return { own, sourceId: id, provider: secret === null ? undefined : ({ scheme, secret } as Signature) };
}

type Signers = Awaited<ReturnType<typeof readSigners>>;

/** Gives the status with which the local URL answered, or nothing if the event has been erased. */
async function sendCopy(client: Sendwell, url: string, id: string, { own, provider }: Signers) {
  const payload = await client.events.payload(id).catch((error: unknown) => {
    if (!(error instanceof NotFoundError)) throw error;
  });
  if (!payload) return undefined;
  const { call } = payload;
  const body = Buffer.from(payload.body_base64, 'base64');
  const headers = {
    ...(!call && { 'content-type': 'application/json' }),
    ...webhookHeaders(own, (call && webhookIdOf(call, provider)) ?? id, body, Date.now()),
    'sendwell-event-id': id,
  };
  const request = call ? forwarded(call, { url, headers, body }, provider) : { method: 'POST', url, headers };
  const sized = { ...request.headers, 'content-length': String(body.length) };
  const signal = AbortSignal.timeout(ANSWER_MS);
  const response = await httpFetch(request.url, {
    method: request.method,
    headers: sized,
    body,
    signal,
    redirect: 'manual',
  });
  await response.text();
  return response.status;
}

const isLasting = (error: unknown) =>
  error instanceof SendwellError && !(error instanceof ConnectionError) && error.status! < 500 && error.status !== 429;

export async function forward(flags: ForwardFlags): Promise<void> {
  const { forwardTo, type, tenant } = flags;
  if (!/^https?:$/.test(URL.parse(forwardTo)?.protocol ?? ''))
    throw new CommandError('--forward-to must be a URL such as http://localhost:3000/webhooks');
  const since = flags.since === undefined ? undefined : Date.parse(flags.since);
  if (Number.isNaN(since)) throw new CommandError('--since must be a time, or a duration such as 2h');
  const client = connect(flags);
  const signers = await readSigners(client, flags.source);
  const { sourceId: source_id } = signers;
  const server = findConnection('apiKey', flags, process.env).url;
  const position = new Position([server, source_id ?? signers.own.current, type, tenant, forwardTo], since);

  async function catchUp(): Promise<void> {
    const events: EventSummary[] = [];
    const filter = { source_id, type, tenant, created_after: iso(position.after - 1), limit: 200 };
    for await (const event of client.events.list(filter))
      if (!position.has(event.id) && event.source_id === (source_id ?? null)) events.push(event);
    for (const { id, type: name, created_at } of events.reverse()) {
      const status = await sendCopy(client, forwardTo, id, signers);
      position.pass(id, Date.parse(created_at));
      if (flags.json) printJson({ id, type: name, status });
      else print(`${new Date().toTimeString().slice(0, 8)}  ${status ?? 'erased'}  ${name}  ${id}`);
    }
  }

  warn(`Forwarding the events since ${iso(position.after)} to ${forwardTo}`);
  for (let trouble: string | undefined; ; await sleep(POLL_MS)) {
    try {
      await catchUp();
      trouble = undefined;
    } catch (error) {
      if (isLasting(error)) throw error;
      const { message, code } = error as NodeJS.ErrnoException;
      const problem = error instanceof SendwellError ? message : `${forwardTo} did not answer (${code ?? message})`;
      if (problem !== trouble) warn(`${problem}. Trying again, and nothing is skipped`);
      trouble = problem;
    }
  }
}
