// A run is a journal of finished steps, and a task for each step that is not finished. A task names the one delivery or
// child run that will move it on. Two rules follow from that:
// - A delivery that no task names any longer is not sent, so a step that has been recorded never runs again.
// - If a delivery ends while a task still names it, nothing else can move that step, so the run fails.
import { KB, MIB } from '@sendwell/core/bytes';
import type { Provenance } from '@sendwell/core/delivery/model';
import type { CallOptions } from '../../protocol/options.ts';
import type { Redaction } from '../../protocol/redaction.ts';

export const RUN_PREFIX = 'run';

export const MAX_STEPS = 10_000;
export const MAX_STEP_BYTES = 10 * MIB;
/** Journals are measured as they are sent, which is in base64. */
export const MAX_JOURNAL_BYTES = 48 * MIB;
/** A larger journal is left for the SDK to fetch. This keeps bodies under the 100 KB that `express.json()` takes. */
export const FETCH_ABOVE_BYTES = 96 * KB;
/** The most that is ever sent, and so the limit for an SDK or a key that cannot fetch a journal. */
export const MAX_SENT_JOURNAL_BYTES = 2 * MIB;
export const MAX_CALL_RESPONSE_BYTES = 2 * MIB;
export const MAX_WEBHOOKS = 1000;
export const MAX_EARLY_EVENTS = 100;
export const MAX_EARLY_BYTES = 8 * MIB;

export const RUN_STATES = ['running', 'succeeded', 'failed', 'cancelled'] as const;
export type RunState = (typeof RUN_STATES)[number];

export const FAILURE_STATES = [
  'CALLBACK_INPROGRESS',
  'CALLBACK_SUCCESS',
  'CALLBACK_FAIL',
  'CALLBACK_CANCELED',
] as const;

/** Where a delivery goes, and how it is retried and limited. */
export interface Target extends Pick<CallOptions, 'retries' | 'retryDelay' | 'timeoutMs' | 'flow'> {
  url: string;
}

export interface Settings extends Target {
  /** The failure function or failure URL. */
  failure?: Target;
  /** Whether these govern the whole run. Otherwise each step brings its own, as in version 0.2 of the SDK. */
  isFixed: boolean;
  /** Whether the endpoint is known to be able to fetch a large journal. */
  canFetch: boolean;
}

/** What every step says of itself. */
export interface StepHead {
  stepId: number;
  stepName: string;
  stepType: string;
  concurrent: number;
}

export interface Task {
  /** `run` is a delivery of the journal, on which the endpoint begins the step. */
  type: 'run' | 'call' | 'callback' | 'wait' | 'invoke';
  /** The position of the entry whose delivery begins this step. */
  from: number;
  /** The end of a sleep. */
  notBefore?: number;
  /** Missing until the step is planned or begun. */
  head?: StepHead;
  delivery?: string;
  /** Of a wait. */
  event?: Event & { deadline: number };
  /** Of a call and its callback: the headers that tell the SDK which step the response belongs to. */
  callbackHeaders?: Record<string, string>;
  /** Of a callback: the position of the call's response. */
  response?: number;
  /** Of an invoke. */
  child?: string;
}

/** A notify never wakes a wait for a webhook, nor a webhook a wait for an event. */
export interface Event {
  id: string;
  isWebhook: boolean;
}

export interface Failure {
  reason: string;
  step?: number;
  stepName?: string;
  status: number;
  /** The position of the response that failed the run. */
  response: number;
  /** The failure function's delivery. */
  callback?: { state: (typeof FAILURE_STATES)[number]; delivery: string; response?: number };
}

/** It is not encrypted, so it holds no body and no header of the user's. */
export interface RunData {
  settings: Settings;
  callerIp?: string;
  /** Of the call that started it. All its deliveries have it. */
  provenance?: Provenance;
  redact?: Redaction;
  /** The delivery that started it. */
  firstDelivery: string;
  /** The position of its next entry. */
  length: number;
  journalBytes: number;
  /** The highest step that has been planned or begun. */
  lastStep: number;
  /** By step. A running run has at least one. */
  tasks: Record<number, Task>;
  /** The event ids of the webhooks that it has created. */
  webhooks?: string[];
  /** Events that came before their wait, oldest first. */
  early?: (Event & { position: number; bytes: number })[];
  parent?: { id: string; step: number; name: string; url: string; createdAt: number };
  failure?: Failure;
  /** The run that resumed or restarted it. */
  successor?: { id: string; isResume: boolean };
  /** The failed run that it resumes or restarts. */
  replayOf?: RunData['successor'];
  /**
   * The last run of its name, if that still had steps executing. An SDK names only the run, so until those attempts have
   * ended, this run sends nothing and whatever is submitted belongs to that one.
   */
  predecessor?: { id: string; claims: Claims };
}

/** Attempts that are under way: the claim's token by the delivery's id. */
export type Claims = Record<string, number>;

export interface RunRef {
  project_id: string;
  id: string;
}

export interface Run extends RunRef {
  /** The id that the SDK knows. It may be used again once the run has ended. */
  name: string;
  url: string;
  state: RunState;
  in_dlq: boolean;
  labels: string[] | null;
  created_at: number;
  finished_at: number | null;
  data: RunData;
}

/** A run in the dead-letter queue still takes in what was under way, so that a resume does not repeat it. */
export const takesResults = (run: Pick<Run, 'state' | 'in_dlq'>) => run.state === 'running' || run.in_dlq;

/** How a child run names the step of `run` that waits for it. */
export const parentLink = (run: Run, step: number): RunData['parent'] => ({
  id: run.id,
  step,
  name: run.name,
  url: run.url,
  createdAt: run.created_at,
});

/** The entries that make up the journal, which is what the endpoint replays. */
export const JOURNAL_ROLES = ['start', 'plan', 'result'] as const;

export type Role =
  | (typeof JOURNAL_ROLES)[number]
  // The trigger's `RunHeaders`, and what the function returned.
  | 'headers'
  | 'output'
  // The `StepFacts` of a call, a wait or an invoke.
  | 'facts'
  // These are deleted once they have become a result.
  | 'response'
  | 'event'
  // Each holds a `StoredResponse`.
  | 'failure';

export const HEADERS_POSITION = 0;
export const START_POSITION = 1;

export interface Entry {
  position: number;
  role: Role;
  step: number;
  message_id: string | null;
  created_at: number;
  body: Buffer;
}

export interface RunHeaders {
  user: Record<string, string>;
  /** Further ones for the failure function. */
  failure: Record<string, string>;
}

/** The fields of a step's log that its result does not hold. */
export type StepFacts = Record<string, unknown>;

/** In the shape of a callback's body: `body` is in base64, and `status` is 0 if no response came. */
export interface StoredResponse {
  status: number;
  header: Record<string, string[]>;
  body: string;
  /** What the endpoint really answered, if this stands in its place. */
  answer?: StoredResponse;
}

/** What the `details` of a run's delivery add to those of a message. */
export interface StepDetails {
  run: string;
  role: 'journal' | 'call' | 'callback' | 'timeout' | 'failure';
  /** The step of its task. In a parallel group only the last result's delivery has one, since it alone moves the run on. */
  step?: number;
  /** It is sent the journal up to this position. Without it, a journal's body is left empty for the SDK to fetch. */
  upTo?: number;
  /** The position of the response that it carries. */
  response?: number;
  /** It waits for these to end. */
  after?: Claims;
}

export const jsonBytes = (value: unknown) => Buffer.from(JSON.stringify(value));
export const jsonOf = <Value>(entry: Pick<Entry, 'body'>) => JSON.parse(entry.body.toString()) as Value;
