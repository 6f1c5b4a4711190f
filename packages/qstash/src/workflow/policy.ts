import { MIB } from '@sendwell/core/bytes';
import type { Claim } from '@sendwell/core/delivery/claim';
import type { ConsequenceHandler } from '@sendwell/core/delivery/consequence';
import type { Outgoing, Response, Sender } from '@sendwell/core/delivery/exchange';
import { mergeHeaders } from '@sendwell/core/delivery/headers';
import { isFinished } from '@sendwell/core/delivery/model';
import type { DecryptedClaim, Policy } from '@sendwell/core/delivery/policy';
import { SECOND } from '@sendwell/core/time';
import { Batcher } from '@sendwell/runtime/batcher';
import { writeIn } from '@sendwell/store/db/optimistic';
import type { Store } from '@sendwell/store/db/store';
import { messagePolicy, messageRequest } from '../policy.ts';
import { failureJson, journalJson } from './protocol/bodies.ts';
import {
  type Entry,
  HEADERS_POSITION,
  jsonOf,
  MAX_CALL_RESPONSE_BYTES,
  type RunHeaders,
  START_POSITION,
  type StepDetails,
  type StoredResponse,
  takesResults,
} from './protocol/model.ts';
import { RESPONSE_BYTES, shortError, shortPayload } from './protocol/shorten.ts';
import { stepRefusals } from './refusals.ts';
import { Changes, lockRuns } from './store/changes.ts';
import { isUnderWay } from './store/claims.ts';
import { deleteRuns } from './store/prune.ts';
import { openEntries, readForSending, type RunQuery, type RunSnapshot } from './store/sending.ts';
import { deliveryEnded, type EndedDelivery, isFromSdk } from './transitions/delivery-ended.ts';
import { cancelRun } from './transitions/progress.ts';

const READS_PER_BATCH = 50;
const BYTES_PER_BATCH = 8 * MIB;
/** How often a run looks whether the steps of the last run of its name have ended. */
const PREDECESSOR_POLL_MS = SECOND;

const detailsOf = ({ details }: { details: unknown }) => details as StepDetails;

function guardOf(delivery: Pick<Claim, 'project_id'> & { details: unknown }) {
  const { run, role, step = 0 } = detailsOf(delivery);
  const guard_path = role === 'failure' ? ['failure', 'callback', 'state'] : ['tasks', String(step), 'delivery'];
  return { project_id: delivery.project_id, id: run, guard_path };
}

function queryFor(claim: Claim): RunQuery {
  const { role, upTo = 0, response } = detailsOf(claim);
  return {
    ...guardOf(claim),
    positions:
      role === 'call'
        ? []
        : [HEADERS_POSITION, ...(role === 'failure' ? [START_POSITION] : []), ...(response ? [response] : [])],
    up_to: upTo,
  };
}

function reasonToWithdraw(claim: Claim, run: RunSnapshot): string | undefined {
  const { role, step } = detailsOf(claim);
  if (role === 'failure') return run.guard === 'CALLBACK_INPROGRESS' ? undefined : 'The failure function was cancelled';
  if (!(role === 'callback' ? takesResults(run) : run.state === 'running')) return 'The run has ended';
  return step === undefined || run.guard === claim.id ? undefined : 'The step has already been recorded';
}

/** The SDK reads a body as a journal only if it comes with the protocol's version. */
function contentOf(
  { claim, payload }: DecryptedClaim,
  run: RunSnapshot,
  [stored, ...entries]: Entry[],
  isShort: boolean,
) {
  const { user, failure } = jsonOf<RunHeaders>(stored!);
  const headers = {
    ...user,
    'Upstash-Workflow-RunId': run.name,
    'Upstash-Workflow-CreatedAt': String(run.created_at),
    ...(run.labels && { 'Upstash-Label': run.labels.join() }),
  };
  switch (detailsOf(claim).role) {
    case 'callback':
      return {
        headers: { ...headers, ...payload.headers, 'Upstash-Workflow-Callback': 'true' },
        body: entries[0]!.body,
      };
    case 'failure': {
      const flags = { 'Upstash-Workflow-Is-Failure': 'true', 'Upstash-Workflow-Failure-Callback': 'true' };
      const [start, error] = [entries[0]!.body, jsonOf<StoredResponse>(entries[1]!)];
      const body = Buffer.from(
        isShort ? failureJson(run, shortError(error), shortPayload(start)) : failureJson(run, error, start),
      );
      return { headers: { ...mergeHeaders(headers, failure), ...flags }, body };
    }
    default: {
      const body = Buffer.from(entries.length > 0 && !isShort ? journalJson(entries) : '');
      return { headers: { ...headers, 'Upstash-Workflow-Sdk-Version': '1' }, body };
    }
  }
}

function requestOf(decrypted: DecryptedClaim, run: RunSnapshot, entries: Entry[], now: number, isShort = false) {
  const payload = contentOf(decrypted, run, entries, isShort);
  // A framework would turn an empty body of the type JSON into `{}`.
  const content_type = payload.body.length > 0 ? 'application/json' : null;
  return messageRequest({ ...decrypted, claim: { ...decrypted.claim, content_type }, payload }, now);
}

/** A `WorkflowRetryAfterError`, which is about one run. */
const asksForRetry = (response: Response) => response.status === 429 && isFromSdk(response);

/** The deliveries of workflow runs. They are signed, judged and retried as QStash messages are. */
export function stepPolicy(store: Store): Policy {
  const reads = new Batcher<Claim, RunSnapshot | undefined>({
    weigh: (claim) => 1 / READS_PER_BATCH + claim.payload_bytes / BYTES_PER_BATCH,
    flush: (claims) => readForSending(store.db, claims.map(queryFor)),
  });

  const handler: ConsequenceHandler<EndedDelivery> = {
    name: 'workflow',
    // A step's delivery usually ends after the step has been recorded.
    async matters(sql, items) {
      const runs = await readForSending(
        sql,
        items.map((item) => ({ ...guardOf(item), positions: [], up_to: 0 })),
      );
      return items.map(({ id, details }, index) => details.role === 'failure' || runs[index]?.guard === id);
    },
    lock: lockRuns,
    async apply(sql, items) {
      const changes = new Changes(sql, store);
      await changes.load(items.map(({ project_id, details }) => ({ project_id, id: details.run })));
      for (const item of items) await deliveryEnded(changes, item);
      return writeIn(sql, changes.writes());
    },
  };

  return {
    ...stepRefusals(store.db),
    excerptBytes: messagePolicy.excerptBytes,

    // A step's content is its run's journal, so the run goes too. Its other deliveries are withdrawn when they fall due.
    eraseLock: (projectId) => lockRuns([projectId]),
    async afterErase(sql, erased) {
      const changes = new Changes(sql, store);
      const { project_id } = erased[0]!;
      const ids = [...new Set(erased.map((each) => detailsOf(each).run))];
      await changes.load(ids.map((id) => ({ project_id, id })));
      for (const id of ids) {
        const run = await changes.byId(project_id, id);
        if (run) await cancelRun(changes, run);
      }
      const wakeups = await writeIn(sql, changes.writes());
      await deleteRuns(sql, project_id, ids);
      return wakeups;
    },

    runOf: (delivery) => detailsOf(delivery).run,
    queueNoun: (queue) => messagePolicy.queueNoun!(queue),

    // One byte more than a call may keep shows that its response is too large.
    responseBytes: ({ claim }) => (detailsOf(claim).role === 'call' ? MAX_CALL_RESPONSE_BYTES + 1 : RESPONSE_BYTES),

    async prepare(decrypted, now) {
      const { claim } = decrypted;
      const { role, upTo, after } = detailsOf(claim);
      if (role === 'timeout') return { end: { type: 'withdrawn', message: 'The time to wait is over' } };
      const run = await reads.add(claim);
      const withdrawn = run ? reasonToWithdraw(claim, run) : 'The run has been deleted';
      if (withdrawn) return { end: { type: 'withdrawn', message: withdrawn } };
      if (after && (await isUnderWay(store.db, claim.project_id, after)))
        return { end: { type: 'handed-back', resumeAt: now + PREDECESSOR_POLL_MS } };
      if (role === 'call') return { send: messageRequest(decrypted, now) };
      const entries = openEntries(store.keyring, run!);
      const request = requestOf(decrypted, run!, entries, now);
      if (role !== 'failure' && upTo !== START_POSITION) return { send: request };

      // No SDK can fetch a failure, and before the first step it is not known whether this one can fetch a journal. So
      // these go whole, and in short if the app refuses that much.
      async function exchange(outgoing: Outgoing, sender: Sender) {
        const first = await sender.send(outgoing);
        if (first.response?.status !== 413) return first;
        Object.assign(request, requestOf(decrypted, run!, entries, store.clock.now(), true));
        return sender.send({ ...outgoing, headers: request.headers, body: request.body });
      }
      return { send: Object.assign(request, { exchange }) };
    },

    judge(response, decrypted) {
      const isPartial = response.cut && detailsOf(decrypted.claim).role === 'call';
      return isPartial ? { type: 'retry', reason: 'network_error' } : messagePolicy.judge(response, decrypted);
    },

    retryAfter: (response, now) => messagePolicy.retryAfter!(response, now),
    retryDelayMs: (decrypted, response) =>
      response && asksForRetry(response) ? 0 : messagePolicy.retryDelayMs!(decrypted, response),
    refusesOnlyThis: asksForRetry,

    consequence({ claim }, settlement, response) {
      const details = detailsOf(claim);
      if (!isFinished(settlement.status) || (details.step === undefined && details.role === 'journal'))
        return undefined;
      const item: EndedDelivery = { project_id: claim.project_id, id: claim.id, details, settlement, response };
      return { handler, item, bytes: (response?.decompressed ?? response?.body)?.length ?? 0 };
    },
  };
}
