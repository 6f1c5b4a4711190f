import { forbidden, invalid, notFound } from '@sendwell/core/errors';
import { limitsOf } from '@sendwell/core/queues/objects';
import { rotateSecret } from '@sendwell/core/signing';
import type { Caller } from '@sendwell/http/auth/caller';
import type { ApiContext } from '@sendwell/http/context';
import { inUse } from '@sendwell/http/create-only';
import { cancelNow } from '@sendwell/http/deliveries/cancel';
import { respond } from '@sendwell/http/envelope';
import { readReserved, type Reserve } from '@sendwell/http/reserve';
import { KeyedMutex } from '@sendwell/runtime/keyed-mutex';
import {
  type ApiResponse,
  findResponse,
  type Idempotency,
  sealIdempotencyRecord,
} from '@sendwell/store/db/idempotency';
import type { OrmTransaction } from '@sendwell/store/db/prisma';
import { laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import { wakeupsOfQueue, withRegrouping } from '@sendwell/store/queues/settings';
import { type Author, defineEndpoint, type EndpointDefinition } from '../../rules/endpoints/change.ts';
import { type Endpoint, openCredentials } from '../../rules/endpoints/model.ts';
import { type EndpointState, viewSecrets } from '../../rules/endpoints/objects.ts';
import type { EndpointFilter, EndpointPatch } from '../../rules/endpoints/schemas.ts';
import { findEndpoint, listEndpoints, type Owner, readStates } from '../../store/endpoints/find.ts';
import { writeLimits } from '../../store/endpoints/limits.ts';
import { changeEndpoints, definitionOf, insertEndpoints, updateEndpoints } from '../../store/endpoints/save.ts';
import { firstWorkOf, markEndpointsDeleted, pauseEndpoint, resumeEndpoint } from '../../store/endpoints/status.ts';
import { findSource, sourceIdOf } from '../../store/sources/find.ts';
import { dataOwnerOf } from '../owner.ts';

/** Makes a call's response. It is kept under the call's idempotency key, in the same commit. */
export interface Responder {
  idempotency?: Idempotency;
  response(state: EndpointState, isNew: boolean): ApiResponse;
}

/** However many changes a project makes at once, they wait for its lock on one connection between them. */
const mutex = new KeyedMutex();

/** The parts of endpoints that can be larger than any list allows for. */
const bytesOf = (endpoints: Endpoint[]) =>
  endpoints.reduce((sum, { credentials, event_types }) => sum + credentials.length + event_types.join().length, 0);

/** What one owner can do with endpoints. The API and the portal both go through it, and differ only in what they show. */
export class Endpoints {
  readonly #context: ApiContext;
  readonly #owner: Owner;
  readonly #author: Author;
  /** The lanes to wake once a change has been committed. */
  readonly #resumed: Endpoint[] = [];

  constructor(context: ApiContext, caller: Caller) {
    const owner = dataOwnerOf(caller);
    const isTenant = owner.tenant !== undefined;
    this.#context = context;
    this.#owner = owner;
    this.#author = { isTenant, scopes: caller.scopes, guard: context.settings[isTenant ? 'portalGuard' : 'guard'] };
  }

  async find(idOrKey: string, prisma: OrmTransaction = this.#context.prisma): Promise<Endpoint> {
    const endpoint = await findEndpoint(prisma, this.#owner, idOrKey);
    if (!endpoint) throw notFound('endpoint');
    return endpoint;
  }

  async show(idOrKey: string): Promise<EndpointState> {
    return this.#stateOf(await this.find(idOrKey));
  }

  /** The same, for a call that is about to resume it. */
  async showToResume(idOrKey: string): Promise<EndpointState> {
    return this.#stateOf(await this.#findToUnpause(idOrKey, this.#context.prisma));
  }

  /** One more than the filter's limit, if there are as many. */
  async list(filter: EndpointFilter, reserve: Reserve): Promise<EndpointState[]> {
    const { store, prisma } = this.#context;
    const source_id = await sourceIdOf(prisma, this.#owner.project_id, filter.source_id);
    const read = () => listEndpoints(store.db, this.#owner, { ...filter, source_id });
    return readStates(prisma, store.keyring, await readReserved(reserve, read, bytesOf));
  }

  /** If the key is in use, that endpoint is updated and keeps its secret, unless the call may only create. */
  async create(
    input: EndpointPatch & { url: string },
    createsOnly: boolean,
    responder: Responder,
  ): Promise<ApiResponse> {
    const { store } = this.#context;
    const outcome = await this.#change(async (tx) => {
      const existing = input.key && (await findEndpoint(tx, this.#owner, input.key));
      if (existing && createsOnly) throw inUse('key', 'Another endpoint has it');
      if (existing) return existing;
      const source = await this.#sourceOf(tx, input);
      const definition = defineEndpoint({ ...input, ...this.#owner, source: source?.id }, undefined, this.#author);
      const [id] = await insertEndpoints(tx, store, this.#owner.project_id, [
        { ...definition, limits: limitsOf(input) },
      ]);
      const inserted = await this.find(id!, tx);
      const endpoint = source?.paused ? await pauseEndpoint(tx, inserted, 'source', this.#now()) : inserted;
      return this.#respond(tx, endpoint, responder, true);
    });
    if ('json' in outcome) return outcome;
    const first = responder.idempotency && (await findResponse(store.db, store.keyring, responder.idempotency));
    return first ?? this.update(outcome.id, { ...input, secret: undefined }, responder);
  }

  async update(idOrKey: string, patch: EndpointPatch, responder: Responder): Promise<ApiResponse> {
    const { store } = this.#context;
    const endpoint = await this.find(idOrKey);
    const limits = limitsOf(patch);
    const lane = laneOfEndpoint(endpoint.id);
    const response = await withRegrouping(store.db, endpoint.project_id, lane, limits.ordered, () =>
      this.#change(async (tx) => {
        const before = await this.find(endpoint.id, tx);
        const source = (await this.#sourceOf(tx, patch))?.id ?? patch.source;
        const definition = defineEndpoint({ ...patch, source }, definitionOf(store, before), this.#author);
        const after = await this.#save(tx, before, definition);
        await writeLimits(tx, after, limits);
        return this.#respond(tx, after, responder, false);
      }),
    );
    if (Object.values(limits).some((limit) => limit !== undefined)) await this.#wake(endpoint);
    return response;
  }

  async secrets(idOrKey: string) {
    const { keyring, clock } = this.#context.store;
    const endpoint = await this.find(idOrKey);
    return viewSecrets({ endpoint, credentials: openCredentials(keyring, endpoint) }, clock.now());
  }

  rotate(idOrKey: string, next: string | undefined, idempotency: Idempotency | undefined): Promise<ApiResponse> {
    const { store } = this.#context;
    const response = (state: EndpointState) => respond(200, viewSecrets(state, store.clock.now()));
    return this.#change(async (tx) => {
      const before = await this.find(idOrKey, tx);
      const definition = defineEndpoint({}, definitionOf(store, before), this.#author);
      const { credentials } = definition;
      if (next !== credentials.secret.current)
        credentials.secret = rotateSecret(credentials.secret, store.clock.now(), next);
      return this.#respond(tx, await this.#save(tx, before, definition), { idempotency, response }, false);
    });
  }

  async setPaused(idOrKey: string, paused: boolean): Promise<EndpointState> {
    const by = this.#author.isTenant ? 'tenant' : 'operator';
    const endpoint = await this.#change(async (tx) =>
      paused
        ? pauseEndpoint(tx, await this.find(idOrKey, tx), by, this.#now())
        : resumeEndpoint(tx, await this.#findToUnpause(idOrKey, tx), this.#now()),
    );
    await this.#wake(endpoint);
    return this.#stateOf(endpoint);
  }

  /** Gives its id. A small backlog is cancelled before this returns, and the deliverers cancel the rest of a large one. */
  async delete(idOrKey: string): Promise<string> {
    const endpoint = await this.#change(async (tx) => {
      const found = await this.#findToUnpause(idOrKey, tx);
      await markEndpointsDeleted(tx, [found], this.#now());
      return found;
    });
    const ids = await firstWorkOf(this.#context.store.db, endpoint);
    if (ids.length > 0) await cancelNow(this.#context, endpoint.project_id, ids);
    return endpoint.id;
  }

  /** Makes a change that may call `followSource`. */
  async changeTogether<Result>(work: (tx: OrmTransaction, endpoints: Endpoints) => Promise<Result>): Promise<Result> {
    const result = await this.#change((tx) => work(tx, this));
    for (const endpoint of this.#resumed.splice(0)) await this.#wake(endpoint);
    return result;
  }

  /** Does to a source's endpoints what is done to it. One that was paused by itself stays paused. */
  async followSource(tx: OrmTransaction, source_id: string, action: 'pause' | 'resume' | 'delete'): Promise<void> {
    const which = {
      pause: { status: 'active' },
      resume: { status: 'paused', paused_by: 'source' },
      delete: { status: { not: 'deleted' } },
    }[action];
    const where = { ...this.#owner, source_id, ...which };
    for (const endpoint of await tx.endpoint.findMany({ where, orderBy: { id: 'asc' } })) {
      if (action === 'pause') await pauseEndpoint(tx, endpoint, 'source', this.#now());
      else if (action === 'delete') await markEndpointsDeleted(tx, [endpoint], this.#now());
      else this.#resumed.push(await resumeEndpoint(tx, endpoint, this.#now()));
    }
  }

  async #save(tx: OrmTransaction, before: Endpoint, definition: EndpointDefinition): Promise<Endpoint> {
    await updateEndpoints(tx, this.#context.store, before.project_id, [{ ...definition, before }]);
    return this.find(before.id, tx);
  }

  async #sourceOf(tx: OrmTransaction, { source: name }: EndpointPatch) {
    const source = name ? await findSource(tx, this.#owner.project_id, name) : undefined;
    if (source === null) throw invalid({ source: ['No source has this id or key'] });
    return source;
  }

  /** For a resume, and for a delete, after which the same endpoint could be made again without its pause. */
  async #findToUnpause(idOrKey: string, tx: OrmTransaction): Promise<Endpoint> {
    const endpoint = await this.find(idOrKey, tx);
    if (this.#author.isTenant && endpoint.paused_by === 'operator')
      throw forbidden('This endpoint was paused by the sender of its events, who alone can resume or delete it');
    return endpoint;
  }

  #now(): Date {
    return new Date(this.#context.store.clock.now());
  }

  #change<Result>(work: (tx: OrmTransaction) => Promise<Result>): Promise<Result> {
    const { project_id } = this.#owner;
    return mutex.run(project_id, () => changeEndpoints(this.#context.prisma, project_id, work));
  }

  async #wake({ project_id, id }: Endpoint): Promise<void> {
    this.#context.wakeups.publish(await wakeupsOfQueue(this.#context.store.db, project_id, laneOfEndpoint(id)));
  }

  async #stateOf(endpoint: Endpoint, prisma: OrmTransaction = this.#context.prisma): Promise<EndpointState> {
    return (await readStates(prisma, this.#context.store.keyring, [endpoint]))[0]!;
  }

  /** A repeat collides with the first call's record, which undoes its changes. */
  async #respond(tx: OrmTransaction, endpoint: Endpoint, responder: Responder, isNew: boolean): Promise<ApiResponse> {
    const response = responder.response(await this.#stateOf(endpoint, tx), isNew);
    if (!responder.idempotency) return response;
    const record = sealIdempotencyRecord(this.#context.store.keyring, responder.idempotency, response);
    await tx.idempotencyRecord.createMany({ data: { ...record, response: new Uint8Array(record.response) } });
    return response;
  }
}
