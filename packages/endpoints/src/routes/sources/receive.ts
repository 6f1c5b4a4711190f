// Serves /in/. A source only verifies a call and publishes it as an event.
import { METHODS, type Method } from '@sendwell/core/delivery/model';
import { ApiError, notFound } from '@sendwell/core/errors';
import { viewSecretPair } from '@sendwell/core/signing';
import { SECOND } from '@sendwell/core/time';
import { acceptItems } from '@sendwell/http/accept/items';
import { type ProvenanceOf, withProvenance } from '@sendwell/http/accept/provenance';
import { BodyReader } from '@sendwell/http/body-reader';
import { Budget } from '@sendwell/http/budget';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { parsedBytes } from '@sendwell/http/json-body';
import type { Reserve } from '@sendwell/http/reserve';
import { FairTurns } from '@sendwell/runtime/fair-turns';
import type { Express, Request } from 'express';
import { buildCallEvent, eventSpecs } from '../../rules/events/event.ts';
import { signatureProblem } from '../../rules/signatures/verify.ts';
import { type Answer, receiptFor, signedHandshake, unsignedHandshake } from '../../rules/sources/answers.ts';
import { type Fields, fieldsOf, idOf, typeOf } from '../../rules/sources/fields.ts';
import { headersToKeep } from '../../rules/sources/forward.ts';
import { type IncomingCall, MAX_CALL_BYTES, REPEAT_DAYS } from '../../rules/sources/model.ts';
import { findSourceSubscribers } from '../../store/endpoints/targets.ts';
import { eventBodies } from '../../store/events/insert.ts';
import { FanOut } from '../events/fan-out.ts';
import { publicUrlOf } from '../public-url.ts';
import type { OpenSource, SourceLookup } from './lookup.ts';
import { refusalCounter } from './refusals.ts';

/** GitHub never calls twice and gives up after 10 s, so a call waits for room as long as it can. */
const WAIT_MS = 8 * SECOND;

const SOURCE_PATH = /^\/in\/([\w-]{1,64})\/?$/;

function headOf(context: ApiContext, req: Request): Omit<IncomingCall, 'body'> {
  return {
    method: req.method as Method,
    url: publicUrlOf(context.settings, req) + req.originalUrl,
    query: req.originalUrl.replace(/^[^?]*\??/, ''),
    headers: Object.fromEntries(Object.entries(req.headers).map(([name, value]) => [name, String(value)])),
  };
}

export function mountSources(context: ApiContext, app: Express, lookup: SourceLookup): void {
  const { store, intake } = context;
  // Strangers can call here, so these calls take nothing from the budget of the API.
  const bodies = new BodyReader(new FairTurns(), new Budget(undefined, WAIT_MS), { isRaw: true });
  const fanOut = new FanOut(store.db, findSourceSubscribers);
  const countRefusal = refusalCounter(context);

  function refuse(source: OpenSource, reason: string): never {
    countRefusal(source, reason);
    throw new ApiError('unauthorized', `This call was refused. ${reason}`);
  }

  function verify(source: OpenSource, call: IncomingCall, field: Fields): void {
    const { scheme } = source;
    if (scheme === 'none') return;
    const now = store.clock.now();
    const secrets = Object.values(viewSecretPair(source.secret, now)).filter((secret) => secret !== null);
    const problem = signatureProblem(scheme, secrets, call, now, () => idOf(scheme, call, field));
    if (problem) refuse(source, problem);
  }

  async function publish(
    source: OpenSource,
    call: IncomingCall,
    type: string,
    id: string | undefined,
    reserve: Reserve,
    provenance: ProvenanceOf,
  ) {
    const head = { method: call.method, query: call.query, headers: headersToKeep(source.scheme, call.headers) };
    await acceptItems(context, source.project_id, {
      kind: 'call',
      items: [{ idempotency_key: id && `${source.id} ${id}` }],
      keyDays: REPEAT_DAYS,
      idempotency: undefined,
      async prepare() {
        const input = { type, tenant: source.id };
        const endpoints = (await fanOut.match(source.project_id, [input], reserve, 'body')).get(input)!;
        const facts = { type, now: Math.floor(store.clock.now()), requestCount: endpoints.length };
        const event = buildCallEvent(store.keyring, source, head, call.body, facts);
        const specs = endpoints.flatMap((endpoint) => eventSpecs(endpoint, [event]));
        return {
          bodies: eventBodies([event]),
          deliveries: await intake.build({ project: { id: source.project_id }, provenance }, specs),
          views: () => [0],
        };
      },
      response: () => respond(200, null),
    });
  }

  async function receive(source: OpenSource, call: IncomingCall, reserve: Reserve): Promise<Answer> {
    const greeting = unsignedHandshake(source, call);
    if (greeting) return typeof greeting === 'string' ? refuse(source, greeting) : greeting;
    const field = fieldsOf(call);
    verify(source, call, field);
    if (source.scheme !== 'none') await reserve(parsedBytes(call.body));
    const answer = signedHandshake(source, call, field);
    if (answer) return answer;
    const [type, id] = [typeOf(source.scheme, call, field), idOf(source.scheme, call, field)];
    // A third party's trace is not the operator's, so the call begins a new one.
    await withProvenance(context.tracer, {}, (provenance) => publish(source, call, type, id, reserve, provenance));
    return receiptFor(source);
  }

  app.all(/^\/in\//, async (req, res) => {
    const token = METHODS.includes(req.method as Method) && SOURCE_PATH.exec(req.path)?.[1];
    const source = token && (await lookup.find(token));
    if (!source) throw notFound('source');
    const holder = { project_id: source.project_id, tenant: source.id };
    const { headers, body = '' } = await bodies.withBody(req, holder, MAX_CALL_BYTES, async (bytes, reserve) => ({
      ...(await receive(source, { ...headOf(context, req), body: bytes }, reserve)),
      json: '',
    }));
    res.writeHead(200, { ...headers, 'Content-Length': Buffer.byteLength(body), 'X-Content-Type-Options': 'nosniff' });
    res.end(body);
  });
}
